"""The keys that a watermarked source holds outside the rows that a load reads."""

from collections.abc import Callable
from dataclasses import replace

from gss_assets.lake.columns import fit_schema
from gss_assets.lake.modes.base import mode_of
from gss_assets.lake.plan import WritePlan, count, sample
from gss_assets.lake.side_tables import was_quarantined
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.base import Backend, Fitting
from gss_assets.loading.column_guard import ColumnGuard
from gss_assets.model.names import column_id
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Source
from gss_assets.sql.quoting import chained, has_match, quote


class SourceKeys:
    """Reads nothing unless the plan has `deletes` or compares. Call `before_rows`, read, then `after_rows`."""

    def __init__(
        self, source: Source, backend: Backend, plan: WritePlan, table: LakeTable | None, warn: Callable[[str], None]
    ) -> None:
        self._source, self._backend, self._plan, self._table = source, backend, plan, table
        self._relation: str | None = None
        self._warn = warn
        stored = {name.casefold(): name for name in table.schema.names} if table and not plan.starts_over else {}
        keys = [stored.get(column_id(key)) for key in plan.write.keys]
        self._keys = list(filter(None, keys)) if all(keys) and plan.watermark_column and not plan.window else []

    def before_rows(self, selection: RowSelection) -> RowSelection:
        """Read every key, and widen the selection if the table lacks one that the increment will not bring.

        A row that is inserted after this is not in the table yet, so it cannot be taken for deleted.
        """
        if (
            not self._keys
            or self._plan.comparing
            or self._plan.write.deletes == "ignore"
            or not self._plan.is_last_part
        ):
            return selection
        assert self._table is not None
        if self._table.count():
            self._relation = self._take("gss_source_keys", RowSelection())
            if selection.lower is None or not self._lacks_older_keys(self._relation, selection):
                return selection
        return replace(selection, lower=None)

    def after_rows(self, selection: RowSelection) -> str | None:
        """The relation of keys that the source has, though the rows that were read may lack them."""
        if self._keys and self._plan.comparing:
            # Only now, so that a row which moves past the watermark meanwhile is in one read or the other.
            return self._take("gss_pending_keys", RowSelection(selection.watermark, selection.upper))
        return self._relation

    def _lacks_older_keys(self, source_keys: str, selection: RowSelection) -> bool:
        """As when a deleted row comes back with its old watermark, or a row commits late."""
        session, plan, table, keys = self._backend.session, self._plan, self._table, self._keys
        assert table and selection.watermark
        session.attach("gss_keyed_table", table)
        live = f"(SELECT * FROM gss_keyed_table t WHERE {mode_of(plan.write).live_rows(plan, table)})"
        whole = chained("AND", (f"s.{quote(key)} IS NOT NULL" for key in keys))
        set_aside = was_quarantined(session, self._source.environment.lake, plan.target, keys)
        absent = f"SELECT * FROM {source_keys} s WHERE {whole} AND {self._not_in(live)} AND NOT {set_aside}"
        session.define("gss_absent_keys", absent, keep=True)
        if not count(session, "gss_absent_keys"):
            return False
        later = self._take("gss_later_keys", RowSelection(selection.watermark, selection.lower, or_null=True))
        older = f"gss_absent_keys s WHERE {self._not_in(later)}"
        if found := count(session, older):
            self._warn(
                f"The table lacked {found} keys that the source has below the watermark, such as "
                f"{sample(session, keys, older)}, so this load read every row again."
            )
        return found > 0

    def _not_in(self, rows: str) -> str:
        return f"NOT {has_match('s', rows, self._keys)}"

    def _take(self, name: str, selection: RowSelection) -> str:
        source, plan = self._source, self._plan
        assert self._table is not None
        # One read at a time, or a writer that waits for the first could block the second.
        source.opened.close()
        self._backend.progress.begin("Reading keys")
        with source.opened:
            guard = ColumnGuard(source.environment.lake, plan, self._table)
            rows = guard.apply(source.read(replace(selection, columns=plan.write.keys)))
            names, schema = rows.schema.names, fit_schema(rows.schema, self._table.schema, plan.target)
            fix = plan.date_fix and plan.date_fix.among(names)
            self._backend.take(name, rows, Fitting(names, schema, plan.zone, fix, audit=f"{name}_audit"))
        return name
