"""Applies `exclude` and `mask` to a load's rows, and refuses a load that would leak a column or mix its forms."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import LoadError, did_you_mean
from gss_assets.lake.columns import fit_schema
from gss_assets.lake.masking import key_fingerprint, under_policy
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.quality import quarantine_table
from gss_assets.lake.stored_columns import UNKNOWN_KEY, StoredColumns
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.files import FileSource
from gss_assets.model.names import column_id
from gss_assets.sources.base import Rows


class ColumnGuard:
    def __init__(self, lake: Lake, plan: WritePlan, table: LakeTable | None) -> None:
        self._lake, self._plan, self._policy = lake, plan, plan.columns
        # A hand-written asset that belongs to no dataset leaves no stamps to look for.
        self._stored = StoredColumns.of(table if plan.dataset else None, plan.columns)
        self._keeps_rows = not (plan.starts_over or plan.replaces_table)
        self._masks = dict(self._stored.masks) if self._keeps_rows else {}
        self._changed: set[str] = set()
        self._purge = f"`gss purge {shlex.quote(plan.dataset or plan.target)}`"
        self.warnings: list[str] = []

    def check_names(self, read: Sequence[str], unread: Sequence[str]) -> None:
        """Given all the source's columns. A name that matches none may be a slip, or the column may be renamed."""
        policy, stored, present = self._policy, self._stored, set(map(column_id, (*read, *unread)))
        clear = [name for name in read if not (policy.excludes(name) or policy.masks(name))]
        for key, name in policy.named:
            if column_id(name) in present:
                continue
            if key == "exclude" and isinstance(policy, FileSource) and policy.columns and not did_you_mean(name, clear):
                self.warnings.append(f"`exclude` names {name!r}, which `schema` already leaves out. One will do.")
                continue
            lacks = f"`{key}` names {name!r}, which the source does not have"
            if column_id(name) not in (*stored.names, *stored.guarded):
                hint = did_you_mean(name, clear) or f" Its other columns are: {', '.join(clear)}."
                raise LoadError(f"{lacks}, so nothing was loaded.{hint} Correct the name, or remove it.")
            if new := [each for each in clear if column_id(each) not in stored.names]:
                raise LoadError(
                    f"{lacks} any more, and it has gained {', '.join(new)}, so nothing was loaded. If the column was "
                    f"renamed, put its new name in `{key}`. If it was dropped, remove it there."
                )
            self.warnings.append(f"{lacks} any more. If it is gone for good, remove it from the contract.")
        self._note_earlier_values()

    def apply(self, rows: Rows) -> Rows:
        """The rows as they may be staged. None has been read yet."""
        for name in rows.schema.names:
            if not self._policy.excludes(name):
                self._check_form(name)
        if not any(self._policy.excludes(name) or self._policy.masks(name) for name in rows.schema.names):
            return rows
        assert isinstance(rows, pa.RecordBatchReader), "a backend reads such rows in this process"
        guarded: Rows = under_policy(rows, self._policy, self._plan.zone)
        return guarded

    def retyped(self, stored: pa.Schema, incoming: pa.Schema) -> pa.Schema:
        """The table's schema, in which a column that gains or loses its mask takes its new type."""
        table = self._stored.table
        if not self._changed or (self._keeps_rows and table and table.count()):
            return stored
        kinds = {column_id(field.name): field.type for field in fit_schema(incoming)}
        changed = {name: kind for name, kind in kinds.items() if name in self._changed}
        return pa.schema(field.with_type(changed.get(column_id(field.name), field.type)) for field in stored)

    def noted_in(self, stamp: Stamp) -> Stamp:
        return replace(stamp, masks=self._masks, guarded=tuple(column_id(name) for _, name in self._policy.named))

    def _check_form(self, name: str) -> None:
        column, target = column_id(name), self._plan.target
        before, now = self._stored.masks.get(column), key_fingerprint() if self._policy.masks(name) else None
        self._masks.pop(column, None)
        if now:
            self._masks[column] = now
        if before == now:
            return
        self._changed.add(column)
        if not (self._keeps_rows and self._stored.has_values(column)):
            return
        if before == UNKNOWN_KEY:
            self.warnings.append(
                f"The log of {target} does not say which key made the hashes in {name}, so it was taken to be "
                "GSS_MASK_KEY. `gss verify` shows whether they match."
            )
            return
        if before is None:
            cause, remedy = f"holds {name} in clear, and the contract now masks it", f"Hash them with {self._purge}"
        elif now is None:
            cause, remedy = f"holds {name} as hashes, and the contract no longer masks it", "Put the `mask` back"
        else:
            cause, remedy = f"holds {name} as hashes of another key than GSS_MASK_KEY", "Put the earlier key back"
        raise LoadError(
            f"{target} {cause}. Its values would match no new ones, so it was left as it was. {remedy}, or rebuild "
            "the table with --full-refresh."
        )

    def _note_earlier_values(self) -> None:
        policy, stored, target = self._policy, self._stored, self._plan.target
        if policy.mask and (aside := self._lake.find(quarantine_table(target))):
            for name in StoredColumns.of(aside, policy).in_clear(policy):
                raise LoadError(
                    f"{aside.name} holds {name} in clear, and the contract now masks it, so nothing was loaded. "
                    f"Hash it with {self._purge}."
                )
        excluded = list(filter(policy.excludes, stored.table.schema.names)) if stored.table else []
        if self._keeps_rows and excluded:
            self.warnings.append(
                f"{target} still has the column {', '.join(excluded)}, which is now excluded, with what earlier loads "
                f"put there. Remove it with {self._purge}."
            )
        elif not self._keeps_rows and (earlier := [*excluded, *stored.in_clear(policy)]):
            self.warnings.append(
                f"Earlier versions of {target} still have {', '.join(earlier)} in clear. Erase them with {self._purge}."
            )
