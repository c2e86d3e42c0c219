"""Checks that a query can be computed a few slices at a time."""

from gss_assets.contracts.parse.problems import Place, ProblemReport
from gss_assets.model.load import LoadSpec
from gss_assets.sql.lineage import tables_read
from gss_assets.sql.placeholders import takes_window
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.obstacles import reasons_to_always_rebuild
from gss_assets.sql.slicing.rule import SliceRule, slice_expression
from gss_assets.sql.tokens import syntax_of, uses_parameter


def check_incremental(load: LoadSpec, dataset: Place, report: ProblemReport) -> None:
    if load.incremental is None or load.sql is None:
        return
    try:
        read = [table.lower() for table in tables_read(load.sql, load.dialect)]
    except UnreadableSql:
        return  # reported with its edges
    place, syntax, is_sound = dataset.at("incremental"), syntax_of(load.dialect), True
    for table, text in load.incremental.inputs.items():
        try:
            slice_expression(text, load.dialect)
            problem = None
        except UnreadableSql as error:
            problem = f"The expression for {table} cannot name a row's slice. {error}"
        if table.lower() not in read:
            problem = f"The query does not read {table}.{report.suggest(table, read)} List only tables that it reads."
        if problem:
            is_sound = False
            report.error(place.at("inputs", table), problem)
    if takes_window(load.sql, syntax):
        report.error(place, "The query gives one window at a time. Remove {date_from} and {date_to}, or `incremental`.")
    for reason in reasons_to_always_rebuild(load):
        report.warn(place, f"Every load will rebuild the whole table, because {reason}.")
    if uses_parameter(load.sql, syntax, "snapshot_date"):
        report.warn(place, "Each day's first load will rebuild the whole table, because the query uses $snapshot_date.")
    if not is_sound:
        return
    try:
        rule = SliceRule(load.sql, load.dialect, load.incremental)
    except UnreadableSql as error:
        report.warn(place, f"Every change will rebuild the whole table, because the query cannot be traced. {error}")
        return
    for breach in rule.breaches:
        report.error(place, breach)
    for table, risk in rule.risks.items():
        report.warn(place, f"Every change in {table} will rebuild the whole table. {risk}")
    for doubt in rule.doubts:
        report.warn(place, doubt)
