"""`parquet_date_fix`: placeholder, ancient and infinite dates are changed as the contract says, with a record."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.arrow_values import (
    END_DAY,
    FIRST_GREGORIAN_DAY,
    FIRST_SAFE_TIMESTAMP_DAY,
    extremes,
    infinity_of,
    is_dated,
    is_distant,
    units_per_day,
)
from gss_assets.errors import LoadError, did_you_mean
from gss_assets.lake.side_tables import AUDIT_SCHEMA
from gss_assets.lake.values import WALL_TIME
from gss_assets.model.columns import name_key
from gss_assets.model.files import DateFix

_RUNBOOK = "See runbook DATE-FIX-01."
_IDENTIFYING_COLUMNS = 3
_VALUES_SHOWN = 5
_DAYS_IN_400_YEARS = 146_097


def fix_dates(
    batch: pa.RecordBatch, fix: DateFix, *, keys: Sequence[str], first_row: int
) -> tuple[pa.RecordBatch, pa.Table]:
    """The repaired batch and one audit row per changed value. `first_row` counts the rows of earlier batches."""
    repaired, audits = batch, [AUDIT_SCHEMA.empty_table()]
    positions = dict.fromkeys(_position(batch, name) for name in fix.columns) if fix.enabled else {}
    for position in positions:
        field, values = batch.field(position), batch.column(position)
        chosen, floor = _too_early(field, values, fix)
        if late := _too_late(values):
            chosen, floor = pc.or_(chosen, late[0]), pc.if_else(late[0], late[1], floor)
        if fix.action == "NULL":
            field, floor = field.with_nullable(True), pa.scalar(None, values.type)
        if chosen.true_count:
            originals = _spelled(values.filter(chosen))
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


def _too_late(values: pa.Array) -> tuple[pa.Array, pa.Scalar] | None:
    """Which values are past the year 9999, and the value that CLAMP gives them. None when none is."""
    kind = values.type
    if not is_dated(kind) or not any(end.value >= END_DAY * units_per_day(kind) for end in extremes(values)):
        return None
    end = local_end = END_DAY * units_per_day(kind)
    if pa.types.is_timestamp(kind):
        # The last hours of 9999 are real dates, whether in UTC or on the column's own clock.
        local_end = _midnight(date.max, kind.tz).cast(kind).value + units_per_day(kind)
    late = pc.greater_equal(values, pa.scalar(max(end, local_end), kind)).fill_null(False)
    return late, pa.scalar(min(end, local_end) - 1, kind)


def _spelled(values: pa.Array) -> pa.Array:
    """Arrow has no text for the most distant dates, and calls 1 BC the year 0."""
    # A zone can carry the first and the last day over the ends.
    margin_days = 1 if getattr(values.type, "tz", None) else 0
    if not is_dated(values.type) or not any(is_distant(end, margin_days) for end in extremes(values)):
        return values.cast(pa.string())
    return pa.array(
        _spelled_distant(moment)
        if moment.is_valid and is_distant(moment, margin_days)
        else moment.cast(pa.string()).as_py()
        for moment in values
    )


def _spelled_distant(moment: pa.Scalar) -> str:
    """As PostgreSQL spells it."""
    kind, per_day = moment.type, units_per_day(moment.type)
    if abs(moment.value) >= infinity_of(kind):
        return "infinity" if moment.value > 0 else "-infinity"
    cycles, rest = divmod(moment.value, _DAYS_IN_400_YEARS * per_day)
    alike = datetime(1970, 1, 1) + timedelta(microseconds=rest * units_per_day(WALL_TIME) // per_day)
    year = alike.year + 400 * cycles
    clock = "" if kind == pa.date32() else f" {alike.time()}{'+00' if kind.tz else ''}"
    return f"{year:04}{alike:-%m-%d}{clock}" if year > 0 else f"{1 - year:04}{alike:-%m-%d}{clock} BC"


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
        return _spelled(values).fill_null("null").to_pylist()  # type: ignore[no-any-return]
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
        f"Column {column!r} has dates {rule} or past 9999, and parquet_date_fix says FAIL: {examples}. "
        f'Correct the source, or set action to "NULL" or "CLAMP". {_RUNBOOK}'
    )
