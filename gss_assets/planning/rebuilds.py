"""Which changes of a contract leave its table's stored rows as the old contract made them."""

from collections.abc import Iterator

from gss_assets.model.estate import Estate
from gss_assets.model.load import SQL_FILE, LoadSpec
from gss_assets.model.names import NodeKey, column_id
from gss_assets.planning.commands import full_refresh_command
from gss_assets.planning.plans import job_nodes
from gss_assets.planning.queries import query_of
from gss_assets.sql.tokens import code_tokens


def rebuild_advice(before: Estate, after: Estate, key: NodeKey) -> str | None:
    """What to do about the dataset's table, when its next load would not bring it into line."""
    old, new = before.nodes[key].load, after.nodes[key].load
    if old is None or new is None or old.target != new.target:
        return None
    was, now = old.write.rules, new.write.rules
    switch = f"its write mode changes from {old.write.mode} to {new.write.mode}"
    if was.copy_per_day != now.copy_per_day:
        return f"{key} needs a new target, because {switch}. Not even a full refresh repartitions {new.target}."
    if now.replaces_table:
        loss = f"The next load of {key} drops the earlier loads that {new.target} keeps, because {switch}."
        return f"{loss} To keep them, name a new target." if old.outlives_its_source else None
    changes_meaning_of_rows = was.keeps_versions != now.keeps_versions or (was.repeats_rows and now.keyed)
    reasons = [switch] if changes_meaning_of_rows else []
    reasons += _layout_changes(old, new)
    # A load that reads everything and ends what it lacks, or that is a record of its day, needs no help.
    if new.watermark or not (new.write.ends_absent_rows or new.outlives_its_source):
        reasons += _changes_of_rows(before, after, key, old, new)
    if not reasons:
        return None
    rebuild = _full_refresh(after, key, discard_history=old.outlives_its_source or new.outlives_its_source)
    return f"{key} needs a full refresh, because {' and '.join(reasons)}. Once this is applied, run: {rebuild}"


def history_advice(before: Estate, after: Estate, key: NodeKey) -> Iterator[str]:
    """What becomes of the stored versions when the contract dates them otherwise."""
    old, new = before.nodes[key].load, after.nodes[key].load
    if not (old and new and old.target == new.target and all(load.write.rules.versions_keys for load in (old, new))):
        return
    was, now = old.write, new.write
    if now.since and (was.since is None or now.since < was.since):
        yield (
            f"The next load of {key} gives each stored key one more version, from {now.since} to its first, with that "
            "first version's values. The others keep their dates and surrogate keys. Facts that found no version "
            "need loading again."
        )
    elif was.since and now.since != was.since:
        yield f"The versions of {key} that open on {was.since} stay. The change of `since` holds for new keys only."
    if column_id(was.effective_column or "") != column_id(now.effective_column or ""):
        yield (
            f"The stored versions of {key} keep their dates, and the change of `effective_column` holds for later "
            "ones only. To rebuild the table from what its source holds now, with other surrogate keys, run: "
            f"{_full_refresh(after, key, discard_history=True)}"
        )


def _full_refresh(estate: Estate, key: NodeKey, *, discard_history: bool) -> str:
    group = next((name for name in sorted(estate.groups) if key in job_nodes(estate, name)), None)
    return full_refresh_command(key.dataset, group=group, pipeline=key.pipeline, discard_history=discard_history)


def _layout_changes(old: LoadSpec, new: LoadSpec) -> Iterator[str]:
    keys = [{name.casefold() for name in load.write.keys} for load in (old, new)]
    if all(keys) and keys[0] != keys[1]:
        yield "its keys change"
    if old.write.deletes == "soft" != new.write.deletes:
        yield "its table keeps the marks of `deletes: soft`"
    marks = {(mark.column.casefold(), mark.type) for mark in (old.watermark, new.watermark) if mark}
    if len(marks) > 1:
        yield "its watermark's column or type changes"


def _changes_of_rows(before: Estate, after: Estate, key: NodeKey, old: LoadSpec, new: LoadSpec) -> Iterator[str]:
    (then, then_parameters), (now, now_parameters) = _reading(before, key, old), _reading(after, key, new)
    if then != now:
        yield "what it reads changes, and stored rows would stay as they were read"
    elif then_parameters != now_parameters:
        yield "a parameter of its query changes, and stored rows would stay as they were read"
    if new.watermark is None:
        return
    if _zone(before, old) != _zone(after, new):
        yield "its connection's timezone changes"
    if old.parquet_date_fix != new.parquet_date_fix:
        yield "its date fix changes, and older rows are not read again"
    if _quarantines(old) != _quarantines(new):
        yield "its quarantine checks change, and older rows are not judged again"


def _reading(estate: Estate, key: NodeKey, load: LoadSpec) -> tuple[object, object]:
    """What it reads, whatever the query's spacing and comments, and the values of that query's parameters."""
    sql, syntax = query_of(estate, load)
    tokens = code_tokens(sql, syntax)
    source = load.source and load.source.model_dump(exclude={"query", SQL_FILE, "partitions"})
    pipeline, used = estate.pipelines.get(key.pipeline), {(token["name"] or "").casefold() for token in tokens}
    values = {
        name: value for name, value in (pipeline.parameters if pipeline else {}).items() if name.casefold() in used
    }
    return (source, [token[0] for token in tokens], load.python, load.inputs), values


def _zone(estate: Estate, load: LoadSpec) -> str | None:
    connection = estate.connection_of(load)
    return connection.timezone if connection else None


def _quarantines(load: LoadSpec) -> list[str]:
    checks = (check for check in load.checks if check.on_failure == "quarantine")
    return sorted(check.model_dump_json(exclude={"name"}) for check in checks)
