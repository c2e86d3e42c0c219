"""Quality checks, as a contract declares them and as a load reports them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gss_assets.errors import InputError, LoadError
from gss_assets.model.names import slug
from gss_assets.model.spec import Name, Spec, TableName

_KINDS = ("not_null", "unique", "accepted_values", "range", "references", "row_count", "row_count_change", "sql")
_LONGEST_LABEL = 80

VERIFY_CHECK = "verify"
"""The name under which a comparison with the source is recorded."""


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _date_as_text(value: object) -> object:
    """YAML reads 2026-01-01 as a date and JSON reads it as text. Both must give the same check."""
    if isinstance(value, datetime):
        return value.isoformat(sep=" ")
    return value.isoformat() if isinstance(value, date) else value


Columns = Annotated[
    tuple[Name, ...], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=Name | list[Name])
]
Value = Annotated[bool | int | float | str, BeforeValidator(_date_as_text)]


class AcceptedValues(Spec):
    column: Name
    values: tuple[Value, ...] = Field(min_length=1)


class Range(Spec):
    column: Name
    min: Value | None = None
    max: Value | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        _check_bounds("range", self.min, self.max)
        return self


class Reference(Spec):
    column: Name
    table: TableName
    to: Name | None = None
    """The column of the other table. By default, the one of the same name."""


class RowCount(Spec):
    min: int | None = Field(default=None, ge=0)
    max: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        _check_bounds("row_count", self.min, self.max)
        return self


class RowCountChange(Spec):
    max_percent: float = Field(ge=0)
    """How far the number of rows may rise or fall from that of the last load."""


class Check(Spec):
    """One rule. A null passes every rule except `not_null`, as in SQL's own constraints."""

    not_null: Columns | None = None
    unique: Columns | None = None
    """No two rows share these columns' values."""
    accepted_values: AcceptedValues | None = None
    range: Range | None = None
    """Both ends are allowed."""
    references: Reference | None = None
    """Every value is in a column of another lake table."""
    row_count: RowCount | None = None
    row_count_change: RowCountChange | None = None
    sql: Name | None = None
    """A condition that no row may make false, in the dataset's dialect."""
    name: Name | None = None
    on_failure: Literal["fail", "warn", "quarantine"] = "fail"

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise InputError(f"A check needs exactly one of: {', '.join(_KINDS)}. Write one list item for each.")
        if self.on_failure == "quarantine" and not self.judges_rows:
            raise InputError(f"{self.kind} has no offending rows to quarantine. Set on_failure to fail or warn.")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    @property
    def judges_rows(self) -> bool:
        """Whether single rows break it, rather than the load as a whole."""
        return self.row_count is None and self.row_count_change is None

    @property
    def columns(self) -> tuple[str, ...]:
        single = self.accepted_values or self.range or self.references
        return (single.column,) if single else self.not_null or self.unique or ()

    @property
    def label(self) -> str:
        """Unique within its dataset, and valid as the name of a Dagster asset check."""
        if self.name:
            return slug(self.name)
        words = slug("_".join((self.kind, *self.columns, self.sql or ""))).split("_")
        return "_".join(filter(None, words))[:_LONGEST_LABEL]

    @property
    def description(self) -> str:
        columns = ", ".join(self.columns)
        if self.accepted_values:
            return f"{columns} is one of {', '.join(map(repr, self.accepted_values.values))}"
        if self.range:
            return f"{columns} is {_spell_bounds(self.range.min, self.range.max)}"
        if self.references:
            return f"{columns} is in {self.references.table}.{self.references.to or columns}"
        if self.row_count:
            return f"the number of rows is {_spell_bounds(self.row_count.min, self.row_count.max)}"
        if self.row_count_change:
            return f"the number of rows is within {self.row_count_change.max_percent:g}% of the last load's"
        return self.sql or f"{columns} is {'unique' if self.unique else 'never null'}"

    @property
    def referenced_table(self) -> str | None:
        """The other lake table that this check reads, which must be loaded first."""
        return self.references.table if self.references else None


def _check_bounds(kind: str, low: object, high: object) -> None:
    if low is None and high is None:
        raise InputError(f"{kind} needs `min`, `max` or both.")
    if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
        raise InputError(f"{kind} has min {low} above max {high}, so nothing could pass. Swap them.")


def _spell_bounds(low: object, high: object) -> str:
    if low is None or high is None:
        return f"at least {low}" if high is None else f"at most {high}"
    return f"between {low} and {high}"


@dataclass(frozen=True)
class CheckResult:
    label: str
    status: Literal["PASSED", "WARNED", "QUARANTINED", "FAILED"]
    value: float
    """Offending rows; for the two row count checks, the count or its change in percent."""
    threshold: float | None
    message: str
    sample: tuple[dict[str, str | None], ...] = field(default=(), compare=False)
    """Some offending rows: their keys and the columns that the check is about, as text."""
    all_rows: str | None = field(default=None, compare=False)
    """How to get every offending row."""


class ChecksFailed(LoadError):
    """A check refused the load. Carries every check's result, so that all are recorded."""

    def __init__(self, message: str, results: tuple[CheckResult, ...]) -> None:
        super().__init__(message)
        self.results = results
