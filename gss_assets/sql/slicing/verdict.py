"""Whether a query keeps the rule of `incremental`, for each table that it lists."""

from collections.abc import Set

from sqlglot import exp

from gss_assets.errors import did_you_mean
from gss_assets.sql.slicing.expressions import (
    are_alike,
    determine,
    equal_sides,
    is_cut_otherwise,
    may_determine,
    spelled,
)
from gss_assets.sql.slicing.reach import SliceReach
from gss_assets.sql.slicing.traced import (
    MANY_ROWS,
    Combining,
    TableRead,
    columns_in,
    marks_in,
    numbers,
    reads_in,
    seen_from,
)

_SHIFTS = (exp.EQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between)


class SliceVerdict:
    def __init__(self, reach: SliceReach, dialect: str) -> None:
        self._reach, self._trace, self._by, self._dialect = reach, reach.trace, reach.by, dialect
        self.breaches: list[str] = []
        """Ways in which it plainly breaks the rule."""
        self.risks: dict[str, str] = {}
        """For each table whose changes must rebuild everything, why, and what would spare that."""
        self._doubts: dict[str, str] = {}
        self._judge()

    @property
    def doubts(self) -> list[str]:
        """Ways in which it keeps the rule only if the data does, where the contract's word is taken."""
        return [doubt for doubt, table in self._doubts.items() if table not in self.risks]

    def _judge(self) -> None:
        reach, by = self._reach, self._by
        if (outputs := self._trace.outputs) is not None and reach.output is None:
            hint = did_you_mean(by, outputs) or f" It gives {', '.join(outputs)}."
            self.breaches.append(f"The query gives no column {by!r}, which `by` names.{hint}")
            return
        listed = [read for read in self._trace.reads if read.table in reach.stated]
        pairs = [(step, read) for step in self._trace.steps for read in listed if read in step.reads]
        if MANY_ROWS in marks_in(reach.result):
            # As with min(day), where the groups are by day anyway.
            if not all(determine(self._keys(step, read), reach.stated_for(read)) for step, read in pairs):
                self.breaches.append(
                    f"{by} is made by an aggregate or a window, so a changed row can move others to another slice. "
                    "Compute it from each row alone, and group by it."
                )
                return
            listed = [read for read in listed if len(listed) > 1 or not pairs]
        for read in listed:
            self._judge_read(read)
        for step, read in pairs:
            if not self._keeps_slices_apart(step, read):
                self._judge_mixing(step, read)

    def _keeps_slices_apart(self, step: Combining, read: TableRead) -> bool:
        reach, result = self._reach, seen_from(read, self._reach.result)
        if not (columns_in(result) or marks_in(result)):
            is_one = all(seen_from(other, reach.result) == result for other in step.reads)
            return is_one or determine(step.keys, reach.result)
        if determine([seen_from(read, key) for key in step.keys], result):
            return True
        keys = self._keys(step, read)
        if determine(keys, result) or determine(keys, reach.slice_of(read) or reach.stated_for(read)):
            return True
        others = (reach.slice_of(other) for other in step.reads if other.number not in step.padded)
        return any(own and columns_in(own) and determine(keys, own) for own in others)

    def _judge_mixing(self, step: Combining, read: TableRead) -> None:
        reach, by = self._reach, self._by
        remedy = step.remedy.format(by if self._is_placed(read) else self._stated_text(read))
        forms = (reach.slice_of(read) or reach.stated_for(read), seen_from(read, reach.result))
        keys = [*(seen_from(read, key) for key in step.keys), *self._keys(step, read)]
        is_source = self._is_source_of_by(read.table)
        if not keys or (is_source and not any(may_determine(key, node) for key in keys for node in forms)):
            self.breaches.append(
                f"{step.what} combines rows of {read.table} across slices, so a change in one {by} would leave "
                f"others stale. {remedy}, or take that table out of `inputs`."
            )
            return
        doubt = (
            f"{step.what} is right only if the rows of {read.table} that it combines are all of one {by}. "
            f"{remedy} to make sure."
        )
        if is_source or any(map(self._is_placed, step.reads)):
            self.risks.setdefault(read.table, doubt)
        else:
            self._doubts[doubt] = read.table

    def _judge_read(self, read: TableRead) -> None:
        stated, own = self._reach.stated_for(read), self._reach.slice_of(read)
        if own is None:
            self._judge_untied_read(read)
        elif own.find(exp.Collate):
            self.risks.setdefault(
                read.table, f"Under its collation, several values of {self._by} are one. Use lower() or the like."
            )
        elif (
            columns_in(own)
            and not are_alike(own, stated)
            and (columns_in(own).isdisjoint(columns_in(stated)) or is_cut_otherwise(own, stated))
        ):
            doubt = (
                f"The query computes {self._by} as {spelled(own, self._dialect)}, and `inputs` has "
                f"{self._stated_text(read)} for {read.table}. Make them the same."
            )
            self._doubts[doubt] = read.table

    def _judge_untied_read(self, read: TableRead) -> None:
        """Nothing in the query gives its rows' slice. Only a table that is joined by a key is taken at its word."""
        table, by, across = read.table, self._by, self._comparisons_across_slices(read)
        is_repeated = len(self._reach.reads_of(table)) > 1
        is_twin = is_repeated and (self._is_source_of_by(table) or not columns_in(self._reach.result))
        if is_twin and any(isinstance(each, _SHIFTS) for each in across):
            self.breaches.append(
                f"It compares rows of {table} with those of other slices, so a change in one {by} would leave others "
                f"stale. Join on {by} being equal to a value of the other row, as in a.{by} = b.{by} + 1, or take that "
                "table out of `inputs`."
            )
        elif self._reach.gives_by(read):
            risk = f"A row of {table} does not alone give its {by}. Compute {by} from that table's columns only."
            self.risks.setdefault(table, risk)
        elif is_twin or len({self._partners(each) for each in self._reach.reads_of(table)}) > 1:
            self.risks.setdefault(
                table,
                f"It reads {table} a second time, which is right only if the rows that it matches are of the same "
                f"{by}. Join on that too, to make sure.",
            )
        elif not self._is_joined_by_key(read) or (across and (is_repeated or not self._is_lookup(read, across))):
            self.risks.setdefault(
                table,
                f"A row of {table} may reach any {by}, as far as the query shows. Compute {by} from that row alone, "
                f"or join on {by} being equal to a value of it.",
            )
        elif across:
            doubt = (
                f"It looks {by} up for each row of {table}, which is right only if that always gives "
                f"{self._stated_text(read)}. Compute {by} by that expression to make sure."
            )
            self._doubts[doubt] = table

    def _comparisons_across_slices(self, read: TableRead) -> list[exp.Expr]:
        """Those of its slice's columns that may decide which slices its rows reach."""
        reach, stated = self._reach, self._reach.stated_for(read)
        tests = (seen_from(read, each.test) for each in self._trace.comparisons)
        dated = [test for test in tests if columns_in(test) & columns_in(stated) and reads_in(test) - {read.number}]
        if not self._is_joined_by_key(read, without=columns_in(stated)):
            return dated
        others = [other for other in self._trace.reads if other is not read]
        theirs = [reach.stated_for(other) for other in others if other.table in reach.stated]
        slices = {column for node in (*theirs, reach.result) for column in columns_in(node)} - columns_in(stated)
        placed = numbers(filter(self._is_placed, others))
        agreed = [each for each in theirs if reads_in(each).isdisjoint(placed)]
        return [
            test
            for test in dated
            if columns_in(test) & slices or (reads_in(test) & placed and not self._trace.has_guessed)
            if not any(
                determine([side], stated) and are_alike(same, each)
                for side, same in equal_sides(test)
                for each in agreed
            )
        ]

    def _is_lookup(self, read: TableRead, tests: list[exp.Expr]) -> bool:
        """Whether each finds the row that has its slice, as a calendar has the month of a day."""
        stated, result = self._reach.stated_for(read), self._reach.result
        return all(
            any(
                determine([side], stated)
                and not determine([stated], side)
                and columns_in(key).isdisjoint(columns_in(result))
                for side, key in equal_sides(test)
            )
            for test in tests
        )

    def _partners(self, read: TableRead) -> frozenset[str]:
        """What it is joined on. One row has one slice, so it cannot be joined on this year's key and last year's."""
        sides = (side for side, other in self._reach.equalities(read) if reads_in(other) == {read.number})
        return frozenset(spelled(side, self._dialect) for side in sides if reads_in(side) - {read.number})

    def _is_joined_by_key(self, read: TableRead, without: Set[exp.Column] = frozenset()) -> bool:
        """Whether equalities lead from it to a read that gives `by`, without those columns."""
        if self._trace.has_guessed and columns_in(self._reach.result):
            return True
        reached = {read.number}
        usable = (pair for pair in self._reach.equalities(read) if without.isdisjoint(columns_in(pair[1])))
        links = [(reads_in(side), reads_in(other)) for side, other in usable]
        while further := {number for side, other in links if other <= reached for number in side} - reached:
            reached |= further
        return not reached.isdisjoint(reads_in(seen_from(read, self._reach.result)))

    def _keys(self, step: Combining, read: TableRead) -> list[exp.Expr]:
        """With what is equal to them. One that an outer join makes null puts together unmatched rows of any slice."""
        seen = (seen_from(read, key) for key in step.keys)
        keys = [key for key in seen if len(reads_in(key)) != 1 or reads_in(key).isdisjoint(step.padded)]
        equalities = self._reach.equalities(read)
        return [*keys, *(other for side, other in equalities if columns_in(side) and determine(keys, side))]

    def _is_placed(self, read: TableRead) -> bool:
        """Whether the query shows the slice of its rows."""
        return self._reach.gives_by(read) or self._reach.slice_of(read) is not None

    def _is_source_of_by(self, table: str) -> bool:
        return any(map(self._reach.gives_by, self._reach.reads_of(table)))

    def _stated_text(self, read: TableRead) -> str:
        return self._reach.stated[read.table].sql(self._dialect)
