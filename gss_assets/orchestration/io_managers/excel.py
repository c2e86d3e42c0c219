"""The IO manager of assets that read a file or export a workbook."""

from dataclasses import replace
from typing import Any

import dagster as dg

from gss_assets.model.files import ExcelExport, FileSource
from gss_assets.model.outcome import Counts, Outcome
from gss_assets.orchestration import tags
from gss_assets.orchestration.io_managers import declared
from gss_assets.orchestration.io_managers.delta import DeltaIOManager
from gss_assets.orchestration.step import Delivery
from gss_assets.redaction import redact


class ExcelIOManager(DeltaIOManager):
    """Reads the latest version of a file, and writes tables out as new versioned workbooks.

    For generated assets it lands a `source: {file: ...}` in its Delta table and writes an `export`. A hand-written
    asset's output goes to the folder in its `export` metadata, or else to the one named like its key. An input is
    the latest file of that folder, read with the options in the upstream asset's `source` metadata.
    """

    def load_input(self, context: dg.InputContext) -> Any:
        from gss_assets.sources.files.reader import read_source

        upstream = declared.upstream(context)
        if tags.TABLE in upstream and "source" not in upstream:
            return super().load_input(context)
        block = {"file": _folder(context.asset_key, upstream)} | upstream.get("source", {})
        data = read_source(self.environment(), declared.parse_entry(FileSource, "source", block, context.asset_key))
        table = data.table
        for warning in data.warnings:
            context.log.warning(redact(warning))
        return declared.as_annotated(table, context)

    def commit_delivery(self, delivery: Delivery) -> Outcome:
        outcome, load = super().commit_delivery(delivery), delivery.work.node.load
        if load is None or load.export is None or outcome.skipped:
            return outcome
        if delivery.work.request.is_backfill and delivery.work.request.is_for_other_date:
            return outcome  # readers take the newest workbook for the present
        from gss_assets.sources.files.workbooks.writer import write_version

        environment = self.environment(delivery)
        rows = environment.lake.read(load.target, delivery.work.request.snapshot_date)
        path = write_version(environment, rows, load.export.excel)
        return replace(outcome, details={**outcome.details, "workbook": str(path)})

    def store_output(self, context: dg.OutputContext, data: Any) -> Outcome:
        from gss_assets.lake.frames import as_stream
        from gss_assets.sources.files.workbooks.writer import write_version

        rows = data.toArrow() if declared.library_of(type(data)) == "pyspark" else as_stream(data).read_all()
        folder = _folder(context.asset_key, declared.plain(context.definition_metadata))
        path = write_version(self.environment(), rows, folder)
        return Outcome(counts=Counts(rows_out=rows.num_rows), details={"workbook": str(path)})


def _folder(asset_key: dg.AssetKey, metadata: dict[str, Any]) -> str:
    export = metadata.get("export") or {"excel": "/".join(asset_key.path)}
    return declared.parse_entry(ExcelExport, "export", export, asset_key).excel
