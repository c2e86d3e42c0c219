"""`parquet_date_fix`: placeholder and ancient dates are changed as the contract says, and each change is recorded."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.errors import LoadError, did_you_mean
from gss_assets.lake.side_tables import AUDIT_SCHEMA
from gss_assets.lake.values import FIRST_GREGORIAN_DAY, FIRST_SAFE_TIMESTAMP_DAY
from gss_assets.model.columns import name_key
from gss_assets.model.files import DateFix

_RUNBOOK = "See runbook DATE-FIX-01."
_IDENTIFYING_COLUMNS = 3
_VALUES_SHOWN = 5


def fix_dates(
    batch: pa.RecordBatch, fix: DateFix, *, keys: Sequence[str], first_row: int
) -> tuple[pa.RecordBatch, pa.Table]:
    """The repaired batch and one audit row per changed value. `first_row` counts the rows of earlier batches."""
    repaired, audits = batch, [AUDIT_SCHEMA.empty_table()]
    positions = dict.fromkeys(_position(batch, name) for name in fix.columns) if fix.enabled else {}
    for position in positions:
        field, values = batch.field(position), batch.column(position)
        chosen, floor = _too_early(field, values, fix)
        if fix.action == "NULL":
            field, floor = field.with_nullable(True), pa.scalar(None, values.type)
        if chosen.true_count:
            originals = values.filter(chosen).cast(pa.string())
            identifiers = _identifiers(batch, chosen, keys, first_row, positions=list(positions))
            if fix.action == "FAIL":
                raise _refusal(field.name, fix, originals.to_pylist(), identifiers)
            count = len(originals)
            audits.append(
                pa.table([[field.name] * count, originals, identifiers, [fix.action] * count], AUDIT_SCHEMA.names)
            )
            values = pc.if_else(chosen, floor, values)
        repaired = repaired.set_column(position, field, values)
    return repaired, pa.concat_tables(audits)


def _position(batch: pa.RecordBatch, name: str) -> int:
    names: list[str] = batch.schema.names
    found = [each for each in names if each == name] or [each for each in names if name_key(each) == name_key(name)]
    if len(found) != 1:
        raise LoadError(
            f"parquet_date_fix needs the column {name!r}, and the source has {', '.join(names)}."
            f"{did_you_mean(name, names)} Correct the contract. {_RUNBOOK}"
        )
    return names.index(found[0])


def _too_early(field: pa.Field, values: pa.Array, fix: DateFix) -> tuple[pa.Array, pa.Scalar]:
    """Which values to change, and the value that CLAMP gives them."""
    if values.null_count == len(values):
        return pa.repeat(False, len(values)), pa.scalar(None, values.type)
    if pa.types.is_date(values.type):
        limit, floor = _bounds(fix, FIRST_GREGORIAN_DAY)
        return pc.less(values, pa.scalar(limit, values.type)).fill_null(False), pa.scalar(floor, values.type)
    if pa.types.is_timestamp(values.type):
        limit, floor = _bounds(fix, FIRST_SAFE_TIMESTAMP_DAY)
        # Spark's boundary is an instant in UTC. A cutoff is a day on the column's own clock.
        zone = values.type.tz and ("UTC" if fix.cutoff_date == "spark" else values.type.tz)
        coarse = values.cast(pa.timestamp("us", values.type.tz), safe=False)
        chosen = pc.less(coarse, _midnight(limit, zone).cast(coarse.type)).fill_null(False)
        return chosen, _midnight(floor, zone).cast(values.type, safe=bool(chosen.true_count))
    if values.type in (pa.string(), pa.large_string()):
        return _too_early_as_text(field, values, fix)
    raise _not_dates(field, str(values.type))


def _too_early_as_text(field: pa.Field, values: pa.Array, fix: DateFix) -> tuple[pa.Array, pa.Array]:
    """SQLite has no date type. ISO text sorts as its dates do."""
    other = values.filter(pc.invert(pc.match_substring_regex(values, r"^(\d{4}-\d\d-\d\d([T ]\d.*)?)?$")))
    if len(other):
        raise _not_dates(field, f"text such as {other[0].as_py()!r}")
    has_time = pc.greater(pc.binary_length(values), len("0000-00-00"))
    limit, floor = (
        pc.if_else(has_time, pa.scalar(f"{timed}{clock}", values.type), pa.scalar(str(plain), values.type))
        for timed, plain, clock in zip(
            _bounds(fix, FIRST_SAFE_TIMESTAMP_DAY), _bounds(fix, FIRST_GREGORIAN_DAY), ("", " 00:00:00"), strict=True
        )
    )
    return pc.and_(pc.less(values, limit), pc.not_equal(values, "")).fill_null(False), floor


def _bounds(fix: DateFix, first_for_spark: date) -> tuple[date, date]:
    """The first day that is left alone, and the day that CLAMP moves to."""
    if fix.cutoff_date == "spark":
        return first_for_spark, first_for_spark
    if fix.action == "CLAMP" or fix.cutoff_date == date.max:
        return fix.cutoff_date, fix.cutoff_date
    return fix.cutoff_date + timedelta(days=1), fix.cutoff_date


def _midnight(day: date, zone: str | None) -> pa.Scalar:
    moment = pa.scalar(datetime.combine(day, time()), pa.timestamp("us"))
    return pc.assume_timezone(moment, zone, ambiguous="earliest", nonexistent="latest") if zone else moment


def _identifiers(
    batch: pa.RecordBatch, chosen: pa.Array, keys: Sequence[str], first_row: int, positions: Sequence[int]
) -> list[str]:
    """The key columns; without any, the row's number in the load and its first other values."""
    if keys:
        shown = [_position(batch, key) for key in keys]
    else:
        plain = [at for at, field in enumerate(batch.schema) if _is_readable(field.type) and at not in positions]
        shown = plain[:_IDENTIFYING_COLUMNS]
    rows = pc.indices_nonzero(chosen)
    parts = [[f"{batch.field(at).name}={text}" for text in _texts(batch.column(at).take(rows))] for at in shown]
    if not keys:
        parts = [
            [f"row {first_row + row + 1}" for row in rows.to_pylist()],
            *([text[:80] for text in each] for each in parts),
        ]
    return [", ".join(row) for row in zip(*parts, strict=True)]


def _is_readable(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType))


def _texts(values: pa.Array) -> list[str]:
    if _is_readable(values.type):
        return values.cast(pa.string()).fill_null("null").to_pylist()  # type: ignore[no-any-return]
    return [value.hex() if isinstance(value, bytes) else str(value) for value in values.to_pylist()]


def _not_dates(field: pa.Field, content: str) -> LoadError:
    return LoadError(
        f"parquet_date_fix names the column {field.name!r}, which holds {content}, not dates. "
        f"Cast it in the source's query or `schema`, or take it out of `columns`. {_RUNBOOK}"
    )


def _refusal(column: str, fix: DateFix, originals: Sequence[str], identifiers: Sequence[str]) -> LoadError:
    rule = "that Spark 3 rejects" if fix.cutoff_date == "spark" else f"on or before {fix.cutoff_date}"
    examples = "; ".join(f"{value} ({row})" for value, row in zip(originals[:_VALUES_SHOWN], identifiers, strict=False))
    return LoadError(
        f"Column {column!r} has dates {rule}, and parquet_date_fix says FAIL: {examples}. "
        f'Correct the source, or set action to "NULL" or "CLAMP". {_RUNBOOK}'
    )
