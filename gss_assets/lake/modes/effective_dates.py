"""Dates a history's versions by the source's own column. A closed version is never changed."""

from datetime import date, timedelta

import pyarrow as pa

from gss_assets import settings
from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, spell_type
from gss_assets.lake.modes.versions import FOREVER, VersionTerms
from gss_assets.lake.plan import INCOMING, count, sample
from gss_assets.sql.quoting import equal, listed, literal, quote

_JUDGED = "gss_judged"
"""Each key's last row of each day, with a `_gss_verdict`:

due       it takes effect on its own date
undated   the same, but its values changed while its date, some days old, did not
known     the history has it already
moved     it is the key's present state but dated before the last change, so it takes effect on the load's date
returned  the same, for a key that was closed
left      it belongs in the past, and is not applied
unclear   it may be either of `moved` and `left`
"""


class EffectiveDates:
    def __init__(self, terms: VersionTerms, column: str) -> None:
        self._terms, self._mode, self._name, self._column = terms, terms.mode, column, quote(column)
        self._session, self._plan, self._keys = terms.mode.session, terms.mode.plan, listed(terms.mode.keys)
        self.warnings: list[str] = []
        self.takes_the_loads_day = False

    def versions(self, accepted: str) -> str:
        """A relation of the versions, from `_gss_from` to `_gss_to`, that replace each changed key's current one."""
        self._session.define("gss_dated", f"SELECT s.*, {self._day_of('s')} AS _gss_day FROM {accepted} s")
        self._refuse_unfit_dates("gss_dated")
        self._judge(self._mode.one_row_per_key("gss_dated", "_gss_day"))
        self._report()
        return self._joined_into_versions(self._states())

    def _day_of(self, alias: str) -> str:
        kind, value = self._mode.schema.field(self._name).type, f"{alias}.{self._column}"
        if pa.types.is_date(kind):
            return value
        if not pa.types.is_timestamp(kind):
            raise LoadError(
                f"effective_column {self._name} is {spell_type(kind)}. Name a date or timestamp column, or cast it."
            )
        day = f"CAST({value} AT TIME ZONE {literal(self._plan.zone)} AS DATE)"
        return f"CASE WHEN {day} < DATE '{date.min}' THEN DATE '{date.min}' ELSE {day} END"

    def _refuse_unfit_dates(self, rows: str) -> None:
        # The source's zone may be a day ahead.
        latest = min(max(self._plan.snapshot_date, settings.today()), date.max - timedelta(days=2)) + timedelta(days=1)
        check = f"{{not_null: [{self._name}], on_failure: quarantine}}"
        for kind, condition, remedy in (
            ("a null", "_gss_day IS NULL", f"Give them one with COALESCE in a query, or add the check {check}."),
            ("a future", f"_gss_day > DATE '{latest}'", "Correct them, or have a query leave them out until that day."),
        ):
            if found := count(self._session, unfit := f"{rows} WHERE {condition}"):
                raise LoadError(
                    f"{found} rows have {kind} {self._name} ({self._examples(unfit)}), which cannot date a version, "
                    f"so {self._plan.target} was left as it was. {remedy}"
                )

    def _judge(self, rows: str) -> None:
        mode, terms, plan, column = self._mode, self._terms, self._plan, self._column
        is_behind = f"coalesce(s.{column} < t.{column}, FALSE)"
        last_change = "coalesce(t.valid_from, h._gss_end)"
        is_on_time = f"NOT ({is_behind} OR coalesce(s._gss_day < {last_change}, FALSE))"
        # Only a read of the whole source shows that a key has no later row. One that was quarantined is still later.
        is_whole = plan.comparing is not None or not plan.is_partial
        is_last, has_no_later = f"s.{column} = a._gss_newest", f"s.{column} = i._gss_newest"
        is_present = f"({is_last} AND NOT {mode.is_older})"
        is_due = f"{is_on_time} AND NOT ({mode.is_older} AND s.{column} = t.{column})"
        yesterday = plan.snapshot_date - timedelta(days=1)
        cases = [
            (f"NOT ({mode.is_new} OR {mode.differs})", "known"),
            (f"{is_due} AND s.{column} = t.{column} AND s._gss_day < DATE '{yesterday}'", "undated"),
            (is_due, "due"),
            (f"{is_last} AND {mode.is_new}", "returned"),
            (f"{is_present} AND (NOT {is_behind} OR ({is_whole} AND {has_no_later}))", "moved"),
            ("v.valid_from IS NOT NULL", "known"),
            (f"NOT ({is_present} AND {has_no_later})", "left"),
            ("TRUE", "moved" if plan.write.order_by else "unclear"),
        ]
        verdict = " ".join(f"WHEN {condition} THEN '{name}'" for condition, name in cases)
        self._session.define(
            _JUDGED,
            f"SELECT s.*, CASE {verdict} END AS _gss_verdict, {terms.makes_version('s', 't')} AS _gss_is_other, "
            f"CASE WHEN {is_on_time} THEN {self._start} ELSE greatest({terms.day}, {last_change}) END AS _gss_start "
            f"FROM {terms.paired(rows, with_ends=True)} "
            f"{self._join_newest(rows, 'a')} {self._join_newest(rows if plan.comparing else INCOMING, 'i')} "
            f"LEFT JOIN {mode.stored} v ON {self._is_read_again()}",
            keep=True,
        )

    @property
    def _start(self) -> str:
        """Of a row that is on time. One of the day whose version `since` took back corrects it, as in a rebuild."""
        if self._terms.since is None or self._name not in self._terms.tracked:
            return "s._gss_day"
        corrects = f"t.valid_from = {self._terms.since} AND s._gss_day = {self._day_of('t')}"
        return f"CASE WHEN {corrects} THEN t.valid_from ELSE s._gss_day END"

    def _join_newest(self, rows: str, alias: str) -> str:
        newest = f"SELECT {self._keys}, max({self._column}) AS _gss_newest FROM {rows} GROUP BY {self._keys}"
        return f"JOIN ({newest}) {alias} ON {equal(self._mode.keys, 's', alias)}"

    def _is_read_again(self) -> str:
        """The condition that `v` is the version of the day of `s`, and was made from that row."""
        mode, watermark = self._mode, self._plan.watermark_column
        terms = [
            equal(mode.keys, "s", "v"),
            "v.valid_from <= s._gss_day AND s._gss_day < v.valid_to",
            f"NOT ({self._terms.makes_version('s', 'v')})",
        ]
        if watermark:
            stamp = quote(find_column(watermark, mode.schema.names, "the watermark"))
            terms.append(f"coalesce(s.{stamp} <= v.{stamp} OR s.{stamp} <= t.{stamp}, TRUE)")
        return " AND ".join(terms)

    def _report(self) -> None:
        name, target = self._name, self._plan.target
        # Where only ignored columns differ, no version is at stake.
        rows = f"{_JUDGED} WHERE (_gss_verdict NOT IN ('moved', 'undated') OR _gss_is_other)"
        found = dict(self._session.rows(f"SELECT _gss_verdict, count(*) FROM {rows} GROUP BY _gss_verdict"))
        self.takes_the_loads_day = "moved" in found or "returned" in found

        def late(verdict: str) -> str:
            examples = self._examples(f"{rows} AND _gss_verdict = '{verdict}'")
            return f"{found[verdict]} rows are dated before the last change of their key ({examples})"

        if "unclear" in found:
            raise LoadError(
                f"{late('unclear')}, so {target} was left as it was. Say what they are with write.order_by. If the "
                f"source has one row for each key, name {self._plan.watermark_column}: they then take effect on the "
                f"load's date. If it has one for each change, name {name}: they are then left out, with a warning."
            )
        if "moved" in found:
            self.warnings.append(
                f"{late('moved')}. Closed versions are not rewritten, so they take effect on the load's date, "
                f"{self._plan.snapshot_date}."
            )
        if "undated" in found:
            examples = self._examples(f"{rows} AND _gss_verdict = 'undated'")
            self.warnings.append(
                f"{found['undated']} rows changed but kept their {name} ({examples}), so their new values replace the "
                f"old ones as of that date. If they are not corrections, have the source set {name} at each change."
            )
        if "left" in found:
            self.warnings.append(
                f"{late('left')}, and were not applied, since closed versions are not rewritten. If the source holds "
                f"every version, rebuild {target} from it with --full-refresh --discard-history."
            )

    def _states(self) -> str:
        """For each key that changes, its states in order: the current version's, unless corrected, then the load's."""
        mode, columns = self._mode, self._mode.schema.names
        applied = f"(SELECT * FROM {_JUDGED} WHERE _gss_verdict IN ('due', 'undated', 'moved', 'returned'))"
        firsts = f"(SELECT {self._keys}, min(_gss_start) AS _gss_start FROM {applied} a GROUP BY {self._keys})"
        states = (
            f"SELECT {listed(columns)}, _gss_start FROM {applied} a UNION ALL "
            f"SELECT {listed(columns, 't')}, t.valid_from FROM {firsts} s JOIN {self._terms.current} t "
            f"ON {mode.same_key} AND t.valid_from < s._gss_start"
        )
        self._session.define(
            "gss_states",
            f"SELECT *, row_number() OVER (PARTITION BY {self._keys} ORDER BY _gss_start) AS _gss_n, "
            f"min(_gss_start) OVER (PARTITION BY {self._keys}) AS _gss_first FROM ({states}) u",
            keep=True,
        )
        return "gss_states"

    def _joined_into_versions(self, states: str) -> str:
        """Neighbouring states that differ only in ignored columns are one version, with the last one's values."""
        mode, terms = self._mode, self._terms
        lasts = (
            f"(SELECT s.*, coalesce(n._gss_start, {FOREVER}) AS _gss_to FROM {states} s LEFT JOIN {states} n "
            f"ON {equal(mode.keys, 's', 'n')} AND n._gss_n = s._gss_n + 1 "
            f"WHERE n._gss_n IS NULL OR {terms.makes_version('s', 'n')})"
        )
        previous_end = f"lag(s._gss_to) OVER (PARTITION BY {listed(mode.keys, 's')} ORDER BY s._gss_n)"
        self._session.define(
            "gss_versions",
            f"SELECT s.*, coalesce({previous_end}, {terms.opening('s._gss_first')}) AS _gss_from "
            f"FROM {terms.paired(lasts, with_ends=terms.since is not None)}",
        )
        return "gss_versions"

    def _examples(self, rows: str) -> str:
        return sample(self._session, [*self._mode.keys, self._name], rows)
