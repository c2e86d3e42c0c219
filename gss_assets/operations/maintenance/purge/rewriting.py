"""The commits that give a table the same rows, without its excluded columns and with hashes in its masked ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import takewhile

import pyarrow as pa

from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.errors import did_you_mean
from gss_assets.lake.columns import find_column
from gss_assets.lake.commit import Commit
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.features import features_for_spark
from gss_assets.lake.masking import key_fingerprint, under_policy
from gss_assets.lake.modes.base import mode_of
from gss_assets.lake.modes.scd2 import SURROGATE_KEY, surrogate_key
from gss_assets.lake.plan import TableChange
from gss_assets.lake.stored_columns import UNKNOWN_KEY, StoredColumns
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.loading.backends.arrow.backend import ArrowBackend
from gss_assets.loading.backends.base import Fitting, Supervision
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import column_id
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import literal, quote

_ROWS = "gss_rows"
# In place of an unkeyed digest of a row, against which a guess at its values could be tried.
_NEW_ID = "CAST(uuid() AS TEXT)"


class Rewrite:
    """The purge of one table: which columns it removes and hashes, what stands in its way, and its commit."""

    def __init__(self, table: LakeTable, load: LoadSpec, policy: ColumnPolicy) -> None:
        self.table, self.load, self.policy = table, load, policy
        self.stored = StoredColumns.of(table, policy)
        self.removed = list(filter(policy.excludes, table.schema.names))
        self.hashed = list(self.stored.in_clear(policy))

    def doubts(self) -> Iterator[str]:
        return iter(())

    def obstacles(self) -> Iterator[str]:
        table = self.table
        mapping = "column mapping" if table.has_column_mapping else ""
        if feature := features_for_spark(table.delta.protocol().writer_features) or mapping:
            yield f"{table.name} has {feature}, so only Spark can rewrite it. Purge it there."
        for name in {*self.removed, *self.hashed} & {*table.partition_columns}:
            yield f"{table.name} is partitioned by {name}. Remove {table.location}, and load it again."

    def replacements(self, schema: pa.Schema) -> dict[str, str]:
        """SQL, over the new rows `r`, for the columns that were derived from the old values."""
        return {}

    def commit(self, lake: Lake, stamp: Stamp, ensure_held: Callable[[], None]) -> None:
        name, days = self.table.name, self._snapshot_dates
        stamp = self._with_columns(stamp)
        policy = ColumnPolicy(exclude=tuple(self.removed), mask=dict.fromkeys(self.hashed, "hash"))
        with ArrowBackend(Supervision()).opened() as backend, storage_errors(self.table.location):
            rows = under_policy(self.table.scan(), policy, "UTC")
            backend.take(relation := _ROWS, rows, Fitting(rows.schema.names, rows.schema, "UTC"))
            if replaced := ", ".join(f"{sql} AS {quote(each)}" for each, sql in self.replacements(rows.schema).items()):
                backend.session.define(relation := "gss_purged", f"SELECT * REPLACE ({replaced}) FROM {_ROWS} r")
            change = TableChange("overwrite", relation, rows.schema, Counts())
            Commit(lake, name, self.table, change, stamp, lambda _: ensure_held()).make(backend.write)
            for day in sorted(days - {*lake.open(name).snapshot_dates()}):
                empty = replace(change, where="that day", snapshot=day, is_empty_snapshot=True)
                Commit(lake, name, lake.open(name), empty, stamp, lambda _: ensure_held()).make(backend.write)

    @cached_property
    def _snapshot_dates(self) -> set[date]:
        """With the days of no rows, which a purge that was cut short may not have put back yet."""
        purges = list(takewhile(lambda entry: entry.stamp and entry.stamp.kind == "purge", Trail(self.table)))
        before = self.table.at(purges[-1].version - 1) if purges else None
        return {*self.table.snapshot_dates(), *(before.snapshot_dates() if before else ())}

    def _with_columns(self, stamp: Stamp) -> Stamp:
        masks = {name: key for name, key in self.stored.masks.items() if not self.policy.excludes(name)}
        masks |= {column_id(name): key_fingerprint() for name in self.hashed}
        guarded = dict.fromkeys((*self.stored.guarded, *map(column_id, self.removed)))
        return replace(stamp, masks=masks, guarded=tuple(guarded))


class TargetRewrite(Rewrite):
    def doubts(self) -> Iterator[str]:
        for key, name in self.load.column_policy.named:
            if column_id(name) not in (*self.stored.names, *self.stored.guarded):
                hint = did_you_mean(name, self.table.schema.names)
                yield f"`{key}` names {name!r}, which {self.table.name} has not had.{hint}"

    def obstacles(self) -> Iterator[str]:
        yield from super().obstacles()
        for field in mode_of(self.load.write).added_columns:
            if field.name in self.removed:
                yield f"Write mode {self.load.write.mode} needs the column {field.name}."
        keys = {key for name, key in self.stored.masks.items() if self.policy.masks(name)} - {UNKNOWN_KEY}
        if self.hashed and keys - {key_fingerprint()}:
            yield f"{self.table.name} holds hashes of another key than GSS_MASK_KEY. Set it to the key of the loads."

    def replacements(self, schema: pa.Schema) -> dict[str, str]:
        """A history's surrogate key, made again when a key is masked."""
        names = [field.name for field in mode_of(self.load.write).added_columns]
        if SURROGATE_KEY not in names or not {*map(column_id, self.load.write.keys)} & {*map(column_id, self.hashed)}:
            return {}
        keys = (schema.field(find_column(key, schema.names, "a key")) for key in self.load.write.keys)
        return {SURROGATE_KEY: surrogate_key(keys, "r", "r.valid_from")}


class QuarantineRewrite(Rewrite):
    def replacements(self, schema: pa.Schema) -> dict[str, str]:
        return {"quarantine_id": _NEW_ID} if self.removed or self.hashed else {}


class AuditRewrite(Rewrite):
    """Every dataset's changed dates are here, each with some values of its row, as text."""

    def __init__(self, table: LakeTable, load: LoadSpec, policy: ColumnPolicy) -> None:
        super().__init__(table, load, ColumnPolicy())
        self._names = [column_id(name) for _, name in policy.named]

    def replacements(self, schema: pa.Schema) -> dict[str, str]:
        if not self._names:
            return {}
        # These have the source's spelling, which differs from the lake's in case and punctuation.
        words = ["".join(char if char.isalnum() else r"[^\pL\pN]" for char in name) for name in self._names]
        ours, names = f"target = {literal(self.load.target)}", "|".join(words)
        of_it = f"{ours} AND regexp_full_match(column_name, {literal(f'(?i){names}')})"
        shows_it = f"{ours} AND regexp_matches(row_identifier, {literal(f'(?i)(^|, )({names})=')})"
        return {
            "original_value": f"CASE WHEN {of_it} THEN NULL ELSE original_value END",
            "row_identifier": f"CASE WHEN {shows_it} THEN NULL ELSE row_identifier END",
            "id": f"CASE WHEN ({of_it}) OR ({shows_it}) THEN {_NEW_ID} ELSE id END",
        }
