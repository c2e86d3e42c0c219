"""What the local and Spark engines need to know to load one dataset."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from gss_assets.errors import InputError
from gss_assets.model.checks import VERIFY_CHECK, Check
from gss_assets.model.column_policy import EVERY_COLUMN, ColumnPolicy
from gss_assets.model.files import DataflowSource, DateFix, ExcelExport, FileSource
from gss_assets.model.incremental import Incremental
from gss_assets.model.names import column_id
from gss_assets.model.registry import DATABASES, SOURCES, WRITE_MODES, ModeRules, NameIn
from gss_assets.model.spec import Name, Spec, TableName, ZoneName
from gss_assets.model.watermark import WatermarkSpec

# Text, comments, types and functions are matched too, so that they are not taken for columns.
_NAME_OR_OTHER = re.compile(r"""(?i)'[^']*'|--.*|(?:::|\bAS\s)\s*\w+|"([^"]+)"|`([^`]+)`|\w+(?=\s*['(])|(\w+)""")
SQL_FILE = "sql_file"
HISTORY_KEYS = ("since", "ignore", "effective_column")


def sql_blocks(load: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], dict[str, Any], str]]:
    """Of a load in contract spelling, the blocks that may have `sql_file`: the path to each, and its key for SQL."""
    yield (), load, "sql"
    if isinstance(source := load.get("source"), dict) and "connection" in source:
        yield ("source",), source, "query"


class Connection(Spec):
    type: Annotated[str, NameIn(DATABASES)]
    url_env: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The name of the environment variable that holds the URL, so that no secret is stored."""
    timezone: ZoneName = "UTC"
    """The zone in which the source's zone-less timestamps are read."""


class Partitioning(Spec):
    column: Name
    count: int = Field(ge=1)


class SqlSource(ColumnPolicy):
    connection: Name
    table: Name | None = None
    query: Name | None = None
    sql_file: Name | None = None
    """In place of `query`: the file that holds it, by its path from this contract's folder."""
    partitions: Partitioning | None = None
    """Parallel JDBC reads on Spark. The local engine reads one stream."""

    @property
    def origin(self) -> str:
        return f"`{self.table or 'a query'}` on `{self.connection}`"

    @model_validator(mode="after")
    def _one_of_table_and_query(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise InputError("A database source needs exactly one of `table`, `query` and `sql_file`.")
        return self


def _source_kind(source: Any) -> str | None:
    keys = source if isinstance(source, dict) else getattr(source, "__dict__", ())
    return next((kind for kind in SOURCES if kind in keys and kind not in LoadSpec.model_fields), None)


SourceSpec = Annotated[
    Annotated[SqlSource, Tag("connection")]
    | Annotated[FileSource, Tag("file")]
    | Annotated[DataflowSource, Tag("dataflow_id")],
    Discriminator(
        _source_kind,
        custom_error_type="source_kind",
        custom_error_message="A source needs one of the keys `connection`, `file` and `dataflow_id`.",
    ),
]


class WriteSpec(Spec):
    mode: Annotated[str, NameIn(WRITE_MODES)] = "overwrite"
    keys: tuple[Name, ...] = ()
    """The business key, for merge and scd2."""
    order_by: Name | None = None
    """Picks the newest of rows that repeat a key. By default, the watermark column."""
    window_column: Name | None = None
    """The date column by which a windowed load selects and replaces rows."""
    on_schema_change: Literal["add", "fail", "replace"] = "add"
    """`add` takes new columns, `fail` refuses them, and `replace` lets an overwrite change types too."""
    deletes: Literal["ignore", "hard", "soft"] = "ignore"
    """For a key that the source no longer has, `hard` removes its row or closes it, and `soft` sets `is_deleted`."""
    max_deleted_percent: float = Field(default=50, ge=0, le=100)
    """A load that would delete more of a table of 100 rows or more stops."""
    since: date | None = None
    """For scd2: the date on which each key's first version opens, so that older facts find it."""
    ignore: tuple[Name, ...] = ()
    """For scd2: columns whose change makes no version. The current version takes their new values."""
    effective_column: Name | None = None
    """For scd2: the source's date or timestamp that dates each version, in place of the load's date."""

    @property
    def rules(self) -> ModeRules:
        return WRITE_MODES[self.mode]

    @property
    def ends_absent_rows(self) -> bool:
        """Whether a row that the source no longer has leaves the table's present rows."""
        return self.rules.ends_absent_rows or self.deletes != "ignore"

    @model_validator(mode="after")
    def _keys_go_with_keyed_modes(self) -> Self:
        keyed = self.rules.keyed
        if keyed and not self.keys:
            raise InputError(f"Write mode {self.mode} needs `keys`, such as keys: [id].")
        if (self.keys or self.order_by) and not keyed:
            raise InputError(f"Write mode {self.mode} would ignore `keys` and `order_by`. Use merge, or remove them.")
        if self.deletes not in ("ignore", *self.rules.deletes):
            able = " or ".join(mode for mode, rules in WRITE_MODES.items() if self.deletes in rules.deletes)
            raise InputError(f"deletes: {self.deletes} needs write mode {able}, not {self.mode}. Change one of them.")
        if self.on_schema_change == "replace" and not self.rules.replaces_table:
            raise InputError(f"on_schema_change: replace needs write mode overwrite, since {self.mode} keeps old rows.")
        return self

    @model_validator(mode="after")
    def _history_keys_go_with_a_history(self) -> Self:
        if (key := next((key for key in HISTORY_KEYS if getattr(self, key)), None)) and not self.rules.versions_keys:
            raise InputError(f"`{key}` needs write mode scd2, since {self.mode} dates no versions. Change one of them.")
        for key, name in (("effective_column", self.effective_column), *(("ignore", name) for name in self.ignore)):
            if name and column_id(name) in map(column_id, self.keys):
                raise InputError(f"`{key}` names {name}, which is a key, and so the same in every version. Remove one.")
        return self


def watermark_problem(watermark: WatermarkSpec, write: WriteSpec) -> str | None:
    """Why this pair would lose or double rows."""
    if not write.rules.increments:
        return (
            f"A watermark with write mode {write.mode} would keep only the newest increment. Use append, merge or scd2."
        )
    if watermark.lookback_minutes and not write.keys:
        return "lookback_minutes reads rows again, so append would double them. Use merge with keys."
    return None


class LoadSpec(Spec):
    source: SourceSpec | None = None
    sql: Name | None = None
    """A query over lake tables."""
    sql_file: Name | None = None
    """In place of `sql`: the file that holds it, by its path from this contract's folder."""
    dialect: Literal["duckdb", "spark"] = "duckdb"
    """The dialect that `sql` is written in. Either engine runs either."""
    python: str | None = Field(default=None, pattern=r"^[\w.]+:\w+$")
    """A function, as package.module:function."""
    inputs: tuple[TableName, ...] = ()
    """The lake tables that the Python function reads."""
    target: TableName
    write: WriteSpec = WriteSpec()
    watermark: WatermarkSpec | None = None
    parquet_date_fix: DateFix | None = None
    checks: tuple[Check, ...] = ()
    skip_unchanged: bool = False
    """Skip while the query and its inputs' Delta versions are those of the last success."""
    incremental: Incremental | None = None
    """Recompute only the slices of `sql` that its inputs' changes touch."""
    export: ExcelExport | None = None
    verify: bool = False
    """Compare the table with its source every night, as an asset check."""

    @property
    def source_kind(self) -> str:
        """Its key in the registry of sources."""
        return _source_kind(self.source) or ("sql" if self.sql else "python")

    @property
    def query_file(self) -> str | None:
        """The file that its own SQL was applied from, by its path from the contracts' folder."""
        return self.source.sql_file if isinstance(self.source, SqlSource) else self.sql_file

    def recipe(self) -> dict[str, Any]:
        """For hashing: the same whether its SQL is in a file or inline, and whatever blank space surrounds it."""
        plain = self.to_plain()
        for _, block, key in sql_blocks(plain):
            block.pop(SQL_FILE, None)
            if key in block:
                block[key] = block[key].strip()
        return plain

    @property
    def column_policy(self) -> ColumnPolicy:
        return self.source if isinstance(self.source, ColumnPolicy) else EVERY_COLUMN

    @property
    def takes_each_file(self) -> bool:
        return isinstance(self.source, FileSource) and self.source.load == "each"

    @property
    def outlives_its_source(self) -> bool:
        """Whether the table is meant to hold more than one full read of its source gives."""
        return self.write.rules.keeps_versions or self.gathers

    @property
    def gathers(self) -> bool:
        """Whether its present rows are those of every load, of which the source gives only the newest."""
        rules, takes_files = self.write.rules, isinstance(self.source, FileSource) and not self.write.ends_absent_rows
        return self.watermark is None and (rules.repeats_rows or (rules.increments and takes_files))

    @property
    def origin(self) -> str:
        """Where its rows come from, in Markdown."""
        return self.source.origin if self.source else f"`{self.python}`" if self.python else "SQL"

    @model_validator(mode="after")
    def _refuse_what_would_lose_or_double_rows(self) -> Self:
        problems = []
        if sum(way is not None for way in (self.source, self.sql, self.python)) != 1:
            problems.append("A dataset needs exactly one of `source`, `sql` (or `sql_file`) and `python`.")
        if self.inputs and self.python is None:
            problems.append("`inputs` goes with `python`; a query's inputs are the tables it reads. Remove it.")
        if self.skip_unchanged and self.sql is None:
            problems.append("`skip_unchanged` needs `sql`. Remove it.")
        if self.incremental and (self.sql is None or not self.write.rules.replaces_table):
            problems.append("`incremental` needs `sql`, and write mode overwrite, whose slices it replaces.")
        if self.watermark is not None:
            if not (isinstance(self.source, SqlSource) or self.python):
                problems.append(
                    "A watermark needs a database source or `python`. Remove it, or read from a connection."
                )
            if problem := watermark_problem(self.watermark, self.write):
                problems.append(problem)
            if self.python and self.write.deletes != "ignore":
                problems.append(
                    "With a watermark a function gives only its new rows, so `deletes` would remove all the others. "
                    "Remove `deletes`, or drop the watermark and return every row."
                )
            if self.watermark.chunk_rows and self.python:
                problems.append("`chunk_rows` needs a database source. Have the function stop early instead.")
        if self.takes_each_file and (not self.write.rules.takes_each_file or self.write.deletes != "ignore"):
            problems.append(
                "With `load: each`, no file holds the whole table. Use write mode append or merge, without `deletes`."
            )
        labels = [check.label for check in self.checks] + ([VERIFY_CHECK] if self.verify else [])
        for label in sorted({label for label in labels if labels.count(label) > 1}):
            problems.append(f"Two checks are called {label}. Give one of them a `name`.")
        if problems := [*problems, *self._contradicted_columns()]:
            raise InputError(" ".join(problems))
        return self

    def _contradicted_columns(self) -> Iterator[str]:
        for key, name in self.column_policy.named:
            if key == "mask" and self.column_policy.excludes(name):
                yield f"{name} is in both `exclude` and `mask`. Keep one."
            for role in self.roles_of(name, even_as_a_hash=key == "exclude"):
                yield f"`{key}` names {name}, which is {role}, so the load needs its values. Change one of them."

    def roles_of(self, column: str, *, even_as_a_hash: bool = True) -> list[str]:
        """What the contract uses a column for. Without `even_as_a_hash`, only what a hash of it would not do for."""
        split = self.source.partitions if isinstance(self.source, SqlSource) else None
        uses = [
            ("the watermark", self.watermark and self.watermark.column),
            ("`order_by`", self.write.order_by),
            ("`window_column`", self.write.window_column),
            ("`effective_column`", self.write.effective_column),
            ("the column of `partitions`", split and split.column),
            ("in `parquet_date_fix`", self.parquet_date_fix and self.parquet_date_fix.covers(column) and column),
            *(("a key", key) for key in self.write.keys if even_as_a_hash),
            *(("in `ignore`", name) for name in self.write.ignore if even_as_a_hash),
        ]
        for check in self.checks:
            if even_as_a_hash or check.accepted_values or check.range:
                names = (*check.columns, *_names_in(check.sql or ""))
                uses += [(f"in the check {check.label}", name) for name in names]
        return list(dict.fromkeys(role for role, name in uses if name and column_id(name) == column_id(column)))


def _names_in(condition: str) -> Iterator[str]:
    return (name for token in _NAME_OR_OTHER.finditer(condition) for name in token.groups() if name)
