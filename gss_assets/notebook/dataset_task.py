"""A notebook's task, with its dataset's settings and watermark."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection

from gss_assets.errors import InputError
from gss_assets.metadata import locks, tables, watermarks
from gss_assets.metadata.rows import Row, find_row, node_columns, update_rows, upsert
from gss_assets.metadata.stored_specs import split_keys
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.request import NO_ADVANCE, WINDOWED
from gss_assets.model.watermark import Watermark, WatermarkSpec, watermark_type
from gss_assets.notebook import arguments, claims
from gss_assets.notebook.task_lifecycle import TaskLifecycle

_CONFIG_COLUMNS = ("source_table", "target_table", "watermark_column", "watermark_type")
# A decimal stays text, as gss-bi-udfs gives it.
_READERS: Mapping[str, Callable[[str], Any]] = {
    "timestamp": datetime.fromisoformat,
    "date": date.fromisoformat,
    "long": int,
    "double": float,
    "boolean": lambda text: text == "true",
}
_LEAST = {"timestamp": datetime(1900, 1, 1), "date": date(1900, 1, 1), "string": "", "boolean": False, "double": 0.0}
_TYPE_BY_CLASS = (
    (bool, "boolean"),
    (int, "long"),
    (float, "double"),
    (Decimal, "decimal"),
    (datetime, "timestamp"),
    (date, "date"),
)


class DatasetTask(TaskLifecycle):
    def get_dataset_config(self) -> dict[str, Any]:
        """The node's row of `dataset_config`; empty when it has none."""
        self._start_if_owed()
        with self.metadata_store.read() as db:
            row = find_row(db, tables.dataset_config, **node_columns(self.node))
        if row is None:
            return {}
        return {name: row[name] for name in _CONFIG_COLUMNS} | {"merge_keys": split_keys(row["merge_keys"]) or None}

    def set_dataset_config(
        self,
        source_table: str | None = None,
        target_table: str | None = None,
        merge_keys: Iterable[str] | str | None = None,
        watermark_column: str | None = None,
        watermark_type: str | None = None,
    ) -> None:
        """Set the values that are given, and keep the others."""
        arguments.required(self.dataset, "The context's dataset")
        self._start_if_owed()
        values = (source_table, target_table, watermark_column, watermark_type and _lenient_type(watermark_type))
        given = dict(zip(_CONFIG_COLUMNS, values, strict=True)) | {"merge_keys": ",".join(split_keys(merge_keys))}
        changes = {name: text for name, value in given.items() if (text := arguments.optional(value))}
        with self.metadata_store.write() as db:
            upsert(db, tables.dataset_config, node_columns(self.node) | changes | {"updated_ts": now()})

    def get_watermark(self, include_metadata: bool = False) -> Any:
        """The stored watermark as a Python value, or None; with `include_metadata`, its column and type too."""
        self._start_if_owed()
        with self.metadata_store.read() as db:
            state = watermarks.read_state(db, self.node)
        column, kind, text = (state.get(name) for name in ("watermark_column", "watermark_type", "last_watermark"))
        value = None if text is None else as_value(Watermark.of(_lenient_type(kind or "string"), text))
        return {"value": value, "watermark_column": column, "watermark_type": kind} if include_metadata else value

    def update_watermark(
        self, new_wm: object, watermark_column: str | None = None, watermark_type: str | None = None
    ) -> None:
        """Store a watermark. None, a backfill and `no_advance` leave it as it is; moving it back is audited."""
        self._store_watermark(new_wm, watermark_column, watermark_type, may_rewind=True)

    def reset_watermark(
        self, mode: str = "null", watermark_column: str | None = None, watermark_type: str | None = None
    ) -> Any:
        """Clear the watermark, or with mode `min` set it to its type's starting value. Returns the new value."""
        clear = arguments.choice(mode, "mode", ("null", "min")) == "null"
        arguments.required(self.dataset, "The context's dataset")
        estate = self._estate_for_writing()
        with self.metadata_store.write() as db:
            self._ensure_may_write(db, estate)
            spec = self._watermark_spec(db, watermark_column, watermark_type, "")
            mark = None if clear else Watermark.of(spec.type, _LEAST.get(spec.type, 0))
            self._rewind(db, spec, mark, "reset_watermark")
        return mark and as_value(mark)

    def _store_watermark(self, value: object, column: str | None, kind: str | None, *, may_rewind: bool) -> None:
        value = _plain(value)
        if value is None or self.dataset is None:
            return
        estate = self._estate_for_writing()
        with self.metadata_store.write() as db:
            self._ensure_may_write(db, estate)
            if not self._may_advance(db):
                return
            spec = self._watermark_spec(db, column, kind, value)
            mark = as_watermark(spec, value)
            if not _is_behind(mark, spec, watermarks.read_state(db, self.node)):
                watermarks.write(db, self.node, spec, mark, self.run_id)
            elif may_rewind:
                self._rewind(db, spec, mark, "update_watermark")

    def _watermark_step(self, db: Connection, value: object, column: str | None) -> tuple[str | None, Watermark] | None:
        """The stored watermark and the one after it, if storing `value` would move it forward."""
        if value is None or self.dataset is None or not self._may_advance(db):
            return None
        spec, state = self._watermark_spec(db, column, None, value), watermarks.read_state(db, self.node)
        mark = as_watermark(spec, value)
        stays = _is_behind(mark, spec, state) or mark.text == state.get("last_watermark")
        return None if stays else (state.get("last_watermark"), mark)

    def _estate_for_writing(self) -> Estate:
        self._start_if_owed()
        return self._estate()

    def _ensure_may_write(self, db: Connection, estate: Estate) -> None:
        """Raise unless this context's task is still running or, having none, nobody else holds the node."""
        if self._task_is_open and self.task_run_id is not None:
            if not claims.pin_running(db, self.task_run_id):
                raise claims.error_for_closed_task(db, self.node, self.task_run_id)
        elif (holder := claims.holder_of(db, estate, self.node)) and not claims.awaits_job(db, estate, holder):
            raise claims.error_for_holder(holder)

    def _may_advance(self, db: Connection) -> bool:
        if self.load_mode == WINDOWED or self.watermark_policy == NO_ADVANCE:
            return False
        if self.task_run_id is not None:
            return claims.may_advance(db, self.task_run_id)
        return claims.window_of(claims.holder_of(db, Estate(), self.node)) is None

    def _watermark_spec(self, db: Connection, column: str | None, kind: str | None, value: object) -> WatermarkSpec:
        """Each part from the arguments, else `dataset_config`, else the stored watermark, else the value."""
        config = find_row(db, tables.dataset_config, **node_columns(self.node)) or {}
        state = watermarks.read_state(db, self.node)
        inferred = next((name for python_type, name in _TYPE_BY_CLASS if isinstance(value, python_type)), "string")
        kind = kind or config.get("watermark_type") or state.get("watermark_type") or inferred
        column = column or config.get("watermark_column") or state.get("watermark_column")
        # Unlike a contract, a notebook need not name the column.
        return WatermarkSpec.model_construct(column=column, type=_lenient_type(kind))  # type: ignore[arg-type]

    def _rewind(self, db: Connection, spec: WatermarkSpec, mark: Watermark | None, method: str) -> None:
        watermarks.set_by_hand(db, self.node, spec, mark, locks.current_user(), f"{method}() in run {self.run_id}")
        update_rows(db, tables.watermark_state, node_columns(self.node), {"last_run_id": self.run_id})


def as_watermark(spec: WatermarkSpec, value: object) -> Watermark:
    return Watermark.of(spec.type, value.date() if spec.type == "date" and isinstance(value, datetime) else value)


def _plain(value: Any) -> Any:
    """A Python value for one of NumPy's. NaN and NaT, the maximum of an empty batch in pandas, are None."""
    if type(value).__module__ == "numpy":
        value = (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).item()
    return None if type(value).__name__ == "NAType" or value != value else value


def _lenient_type(name: str) -> str:
    try:
        return watermark_type(name)
    except InputError:
        return "string"


def as_value(mark: Watermark) -> Any:
    return _READERS.get(mark.type, str)(mark.text)


def _is_behind(mark: Watermark, spec: WatermarkSpec, state: Row) -> bool:
    if state.get("last_watermark") is None or state["watermark_column"] not in (None, spec.column):
        return False
    try:
        return Watermark.of(mark.type, state["last_watermark"]).is_after(mark)
    except InputError:
        return False  # the type has changed, so there is nothing to compare with
