"""The IO manager of the lake's tables, which the other two build on."""

import re
from dataclasses import replace
from datetime import date
from functools import reduce
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.model.outcome import Outcome
from gss_assets.orchestration import internals
from gss_assets.orchestration.catalog import column_notes
from gss_assets.orchestration.io_managers import declared
from gss_assets.orchestration.results import outcome_metadata
from gss_assets.orchestration.step import Delivery
from gss_assets.redaction import redact
from gss_assets.urls import checked_location

if TYPE_CHECKING:
    from gss_assets.lake.tables import Lake


def at_root(environment: Environment, root: str | None) -> Environment:
    """The environment with a manager's `root`, if it has one, for its lake."""
    return replace(environment, lake_root=checked_location(root, "An IO manager's `root`")) if root else environment


class DeltaIOManager(dg.ConfigurableIOManager):
    """Stores Arrow tables, pandas DataFrames and Spark DataFrames as Delta tables in the lake.

    An asset's metadata may hold `target` and `write`, spelled as in a contract. An input arrives as its
    annotation asks, and as an Arrow table when it has none.

    Example:
        @dagster.asset(key=["gold", "top"], io_manager_key="delta_io_manager", metadata={"write": {"mode": "snapshot"}})
        def top(sales: pandas.DataFrame) -> pandas.DataFrame: ...
    """

    root: str | None = Field(default=None, description="The lake's path or URL. By default, GSS_LAKE.")

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        if isinstance(obj, Delivery):
            outcome = obj.conclude(lambda: self.commit_delivery(obj))
            if obj.counts_as_materialization(outcome):
                context.add_output_metadata(self._described(obj, outcome))
            else:
                internals.withhold_materialization(context)
        elif obj is not None:
            outcome = self.store_output(context, obj)
            for warning in outcome.all_warnings:
                context.log.warning(redact(warning))
            context.add_output_metadata(outcome_metadata(outcome))

    def load_input(self, context: dg.InputContext) -> Any:
        import pyarrow as pa

        upstream = declared.upstream(context)
        table, lake = declared.table_of(context.asset_key, upstream), self.environment().lake
        days = self._days_to_read(context, lake, table)
        if declared.library_of(context.dagster_type.typing_type) != "pyspark":
            return declared.as_annotated(pa.concat_tables(lake.read(table, day) for day in days), context)
        from gss_assets.loading.backends.spark.frames import read_frame
        from gss_assets.loading.backends.spark.session import active_session

        frames = (read_frame(active_session(), lake, table, day) for day in days)
        return reduce(lambda whole, frame: whole.unionByName(frame), frames)

    def environment(self, delivery: Delivery | None = None) -> Environment:
        """That of a generated asset's deployment, or else of the settings, with this manager's `root` for its lake."""
        environment = delivery.deployment.environment if delivery else Environment.from_settings()
        return at_root(environment, self.root)

    def commit_delivery(self, delivery: Delivery) -> Outcome:
        """Commit a generated asset's load."""
        return delivery.write(self.environment(delivery))

    def store_output(self, context: dg.OutputContext, data: Any) -> Outcome:
        """Commit what a hand-written asset returned."""
        target = declared.table_of(context.asset_key, declared.plain(context.definition_metadata))
        write = declared.write_of(context, "snapshot" if context.has_asset_partitions else "overwrite")
        day = declared.day_of(context)
        if context.has_asset_partitions and write.rules.copy_per_day:
            day, *more = declared.partition_days(context)
            if more:
                raise InputError(f"A snapshot of {target} holds one date. Run its partitions one at a time.")
        from gss_assets.loading.handwritten import write_table

        return write_table(self.environment().lake, data, target, write, day, context.log.info)

    def _days_to_read(self, context: dg.InputContext, lake: "Lake", table: str) -> list[date]:
        opened = lake.open(table)
        if not (context.has_asset_partitions and opened.is_snapshot) or _is_plain_reader(context):
            key = context.partition_key if context.has_partition_key and opened.is_snapshot else ""
            return [date.fromisoformat(key) if re.fullmatch(r"\d{4}-\d\d-\d\d", key) else declared.day_of(context)]
        asked = declared.partition_days(context)
        if loaded := sorted(set(asked).intersection(opened.snapshot_dates())):
            return loaded
        raise InputError(f"{table} has no snapshot for {', '.join(map(str, asked[:5]))}. Materialize that partition.")

    def _described(self, delivery: Delivery, outcome: Outcome) -> dict[str, Any]:
        """The materialization's metadata, with column lineage where a query gives it."""
        load, estate = delivery.work.node.load, delivery.work.estate
        node, columns = delivery.work.node, [name for name, _ in outcome.columns]
        if load is None or load.sql is None:
            return outcome_metadata(outcome, column_notes(node, columns, {}))
        from gss_assets.sql.lineage import column_lineage

        parents = [estate.nodes[key] for key in estate.parents[delivery.work.node.key]]
        assets = {(node.target_table or "").casefold(): delivery.deployment.asset_keys[node.key] for node in parents}
        schemas = {table: self.environment(delivery).lake.open(table).schema.names for table in outcome.inputs}
        notes, deps = {}, {}
        for column, origins in column_lineage(load.sql, load.dialect, schemas).items():
            if origins:
                # Dagster's open-source UI does not draw column lineage, but it does show a column's description.
                notes[column] = "From " + ", ".join(f"`{table}.{name}`" for table, name in origins)
                known = [(assets.get(table.casefold()), name) for table, name in origins]
                deps[column] = [dg.TableColumnDep(asset_key, name) for asset_key, name in known if asset_key]
        lineage = {"dagster/column_lineage": dg.TableColumnLineage(deps)} if deps else {}
        return outcome_metadata(outcome, column_notes(node, columns, notes)) | lineage


def _is_plain_reader(context: dg.InputContext) -> bool:
    """Whether an unpartitioned asset reads a generated one. A calendar must not start giving it every day's rows."""
    is_generated = "pipeline_name" in declared.upstream(context)
    return is_generated and len(context.asset_partition_keys) == len(context.asset_partitions_def.get_partition_keys())
