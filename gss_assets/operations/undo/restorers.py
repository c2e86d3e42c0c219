"""Whether a table can be put back, and which library does it."""

from importlib.util import find_spec

from gss_assets.lake import rollback
from gss_assets.lake.features import features_for_spark
from gss_assets.lake.tables import LakeTable


def obstacle_to_restoring(table: LakeTable, earlier: LakeTable | None) -> str | None:
    """Why the table cannot go back to `earlier`, which is None when it is to be left with no rows."""
    if earlier and (missing := earlier.missing_files()):
        return (
            f"{len(missing)} of the {len(earlier.files)} data files of version {earlier.version} of {table.name} "
            f"have been vacuumed, such as {missing[0]}."
        )
    if table.delta.metadata().configuration.get("delta.appendOnly", "").lower() == "true":
        return f"{table.name} has delta.appendOnly set. Unset that property first."
    if (features := features_for_spark(table.delta.protocol().writer_features)) and find_spec("pyspark") is None:
        return f"{table.name} has {features}, so only Spark can write it. Run `pip install 'gss-assets[spark]'`."
    return None


def restorer_for(table: LakeTable) -> rollback.Restorer:
    if not features_for_spark(table.delta.protocol().writer_features):
        return rollback.restore
    from gss_assets.loading.backends.spark.restore import restore

    return restore
