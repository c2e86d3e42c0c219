"""Runs a contract's checks over the rows of a load, before anything is written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column
from gss_assets.lake.plan import Session, WritePlan, count, sample
from gss_assets.lake.tables import Lake
from gss_assets.model.checks import Check, CheckResult, ChecksFailed
from gss_assets.model.names import table_parts
from gss_assets.sql.duckdb_dialect import to_duckdb
from gss_assets.sql.quoting import chained, listed, literal, quote

QUARANTINE_LAYER = "quarantine"
REASON = "quarantine_reason"
_SAMPLED_ROWS = 20


@dataclass(frozen=True)
class Screening:
    accepted: str
    accepted_rows: int
    quarantined: str | None = None
    """A relation of the load's columns and REASON."""
    results: tuple[CheckResult, ...] = ()


def quarantine_table(target: str) -> str:
    return f"{QUARANTINE_LAYER}.{'_'.join(table_parts(target))}"


def screen_rows(
    session: Session,
    lake: Lake,
    plan: WritePlan,
    schema: pa.Schema,
    incoming: str,
    rows: int,
    staying: Callable[[], str | None],
) -> Screening:
    """Judge each row of `incoming`. `staying` gives the table's rows that this load leaves in place."""
    checks = [check for check in plan.checks if check.judges_rows]
    if not checks:
        return Screening(incoming, rows)
    rules = _RowConditions(session, lake, plan, schema, incoming, staying)
    flags = ", ".join(f"coalesce({rules.broken(check)}, FALSE) AS _gss_{n}" for n, check in enumerate(checks))
    aside = {n: check for n, check in enumerate(checks) if check.on_failure == "quarantine"}
    flagged = f"{incoming}_flagged"
    session.define(flagged, f"SELECT i.*, {flags} FROM {incoming} i {' '.join(rules.joins)}", keep=bool(aside))
    tallies = ", ".join(f"count(CASE WHEN _gss_{n} THEN 1 END)" for n in range(len(checks)))
    try:
        offenders = session.rows(f"SELECT {tallies} FROM {flagged}")[0]
    except LoadError as error:
        if type(error) is not LoadError:
            raise
        raise LoadError(f"The checks of {plan.target} could not run. {error}") from error
    results = []
    for n, (check, found) in enumerate(zip(checks, offenders, strict=True)):
        message = f"All {rows} rows pass: {check.description}."
        shown: tuple[dict[str, str | None], ...] = ()
        if found:
            keys = [find_column(key, schema.names, "a key") for key in plan.write.keys] or schema.names[:1]
            examples = sample(session, dict.fromkeys([*keys, *rules.columns(check)]), f"{flagged} WHERE _gss_{n}")
            message = f"{found} of {rows} rows break the rule that {check.description}, such as {examples}."
            named = [
                name for name in schema.names if name.casefold() in re.findall(r"\w+", (check.sql or "").casefold())
            ]
            shown = _sample_rows(session, [*keys, *rules.columns(check), *named], f"{flagged} WHERE _gss_{n}")
        way = _way_to_all(check, plan, rules) if found else None
        results.append(replace(_result(check, not found, found, 0, message), sample=shown, all_rows=way))
    if not any(offenders[n] for n in aside):
        return Screening(incoming, rows, None, tuple(results))
    bad, columns = chained("OR", (f"_gss_{n}" for n in aside)), listed(schema.names)
    reasons = chained("||", (f"CASE WHEN _gss_{n} THEN ', {check.label}' ELSE '' END" for n, check in aside.items()))
    session.define("gss_accepted", f"SELECT {columns} FROM {flagged} WHERE NOT ({bad})")
    session.define("gss_rejected", f"SELECT {columns}, substr({reasons}, 3) AS {REASON} FROM {flagged} WHERE {bad}")
    return Screening("gss_accepted", count(session, "gss_accepted"), "gss_rejected", tuple(results))


def _sample_rows(session: Session, columns: list[str], rows: str) -> tuple[dict[str, str | None], ...]:
    names = list(dict.fromkeys(columns))
    texts = ", ".join(f"substr(CAST({quote(name)} AS TEXT), 1, 80) AS _gss_c{n}" for n, name in enumerate(names))
    found = session.rows(f"SELECT {texts} FROM {rows} ORDER BY _gss_c0 LIMIT {_SAMPLED_ROWS}")
    return tuple(dict(zip(names, row, strict=True)) for row in found)


def _way_to_all(check: Check, plan: WritePlan, rules: "_RowConditions") -> str:
    aside = quarantine_table(plan.target)
    if check.on_failure == "quarantine":
        return f"SELECT * FROM {aside} WHERE {REASON} LIKE '%{check.label}%'"
    if check.unique or check.references:
        return f"Set the check's on_failure to quarantine and load again: they are then kept in {aside}."
    condition = " ".join(rules.broken(check).split("\n"))
    if check.on_failure == "warn":
        return f"SELECT * FROM {plan.target} i WHERE {condition}"
    return f"In the source, as i: WHERE {condition}. With on_failure: quarantine, a load keeps them in {aside}."


def judge_size(check: Check, before: int | None, after: int) -> CheckResult:
    """`before` and `after` are the rows that a reader of the table sees."""
    if limits := check.row_count:
        too_many = limits.max is not None and after > limits.max
        passed = not too_many and after >= (limits.min or 0)
        threshold = limits.max if too_many or limits.min is None else limits.min
        return _result(check, passed, after, threshold, f"{after} rows; the rule is that {check.description}.")
    assert check.row_count_change is not None
    allowed = check.row_count_change.max_percent
    if not before:
        return _result(check, True, 0, allowed, f"{after} rows, and no earlier rows to compare with.")
    percent = (after - before) * 100 / before
    message = f"{after} rows after {before}, a change of {percent:+.1f}%; the rule is that {check.description}."
    return _result(check, abs(percent) <= allowed, percent, allowed, message)


def enforce(target: str, results: tuple[CheckResult, ...]) -> None:
    if failed := [f"{result.label}: {result.message}" for result in results if result.status == "FAILED"]:
        raise ChecksFailed(
            f"Nothing was written to {target}, because a check failed. {' '.join(failed)} "
            "Correct the source and run again, or change the check's on_failure.",
            results,
        )


def _result(check: Check, passed: bool, value: float, threshold: float | None, message: str) -> CheckResult:
    if passed:
        return CheckResult(check.label, "PASSED", value, threshold, message)
    if check.on_failure == "quarantine":
        return CheckResult(check.label, "QUARANTINED", value, threshold, message)
    return CheckResult(check.label, "WARNED" if check.on_failure == "warn" else "FAILED", value, threshold, message)


class _RowConditions:
    """Builds, for each check, the condition under which a row `i` breaks it, and the joins that this needs."""

    def __init__(
        self,
        session: Session,
        lake: Lake,
        plan: WritePlan,
        schema: pa.Schema,
        incoming: str,
        staying: Callable[[], str | None],
    ) -> None:
        self._session, self._lake, self._plan, self._schema, self._staying = session, lake, plan, schema, staying
        self._incoming = incoming
        self.joins: list[str] = []

    def columns(self, check: Check) -> list[str]:
        return [find_column(name, self._schema.names, f"part of check {check.label}") for name in check.columns]

    def broken(self, check: Check) -> str:
        if check.sql:
            return f"NOT ({to_duckdb(check.sql, self._plan.dialect)}\n)"
        names = self.columns(check)
        column, kind = f"i.{quote(names[0])}", self._schema.field(names[0]).type
        if check.accepted_values:
            return f"{column} NOT IN ({', '.join(_value(value, kind) for value in check.accepted_values.values)})"
        if check.range:
            bounds = (("<", check.range.min), (">", check.range.max))
            return " OR ".join(f"{column} {sign} {_value(bound, kind)}" for sign, bound in bounds if bound is not None)
        if check.unique:
            columns = listed(names)
            repeated = f"SELECT {columns} FROM {self._after_load(names)} GROUP BY {columns} HAVING count(*) > 1"
            return f"{self._join(repeated, names)} IS NOT NULL"
        if check.references:
            known = self._known_values(check.references.table, check.references.to or names[0], names[0])
            return f"{column} IS NOT NULL AND {self._join(known, names)} IS NULL"
        return chained("OR", (f"i.{quote(name)} IS NULL" for name in names))

    def _after_load(self, names: list[str]) -> str:
        staying = self._staying()
        others = f" UNION ALL SELECT {listed(names)} FROM {staying}" if staying else ""
        return f"(SELECT {listed(names)} FROM {self._incoming}{others}) a"

    def _known_values(self, table: str, column: str, called: str) -> str:
        role = f"what {called} refers to in {table}"
        if table.casefold() == self._plan.target.casefold():
            column = find_column(column, self._schema.names, role)
            rows = self._after_load([column])
        else:
            other, rows = self._lake.open(table), f"{self._incoming}_referenced_{len(self.joins)}"
            column = find_column(column, other.schema.names, role)
            self._session.attach(rows, other, other.visible_snapshot(self._plan.snapshot_date))
        return f"SELECT DISTINCT {quote(column)} AS {quote(called)} FROM {rows}"

    def _join(self, query: str, names: list[str]) -> str:
        """Returns a column that is null where nothing matched. Renaming keeps users' conditions unambiguous."""
        alias = f"j{len(self.joins)}"
        renamed = ", ".join(f"{quote(name)} AS _gss_{alias}_{n}" for n, name in enumerate(names))
        match = chained("AND", (f"i.{quote(name)} = _gss_{alias}_{n}" for n, name in enumerate(names)))
        self.joins.append(f"LEFT JOIN (SELECT {renamed} FROM ({query}) v) {alias} ON {match}")
        return f"_gss_{alias}_0"


def _value(value: object, kind: pa.DataType) -> str:
    return literal(str(value) if pa.types.is_string(kind) else value)
