"""What follows a load's commit for the sake of catalogs. None of it can fail the load."""

from gss_assets.errors import LoadError
from gss_assets.lake.comments import write_comments
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lifecycle.work import Work


def describe_table(work: Work, lake: Lake, target: str, unchanged: LakeTable | None) -> list[str]:
    """Note the table's data version, and give it the contract's comments. Returns warnings.

    `unchanged` is the table as the load opened it, if the load then committed nothing.
    """
    try:
        if (table := unchanged or lake.find(target)) is None:
            return []
        work.trace.data_version = table.data_version()
        return write_comments(table, work.node.description, work.node.columns)
    except LoadError as error:
        return [
            f"The rows are loaded, but the comments of {target} were not brought up to date. The next load tries "
            f"again; on a table that only Spark can alter, set them there. {error}"
        ]
