"""IO managers for Delta tables, CDC watermarks and workbooks, for generated and hand-written assets alike."""

from gss_assets.orchestration.io_managers.cdc import CdcWatermarkIOManager
from gss_assets.orchestration.io_managers.delta import DeltaIOManager
from gss_assets.orchestration.io_managers.excel import ExcelIOManager

__all__ = ["CdcWatermarkIOManager", "DeltaIOManager", "ExcelIOManager"]

DELTA_IO_MANAGER = "delta_io_manager"
CDC_IO_MANAGER = "cdc_io_manager"
EXCEL_IO_MANAGER = "excel_io_manager"
IO_MANAGERS = {
    DELTA_IO_MANAGER: DeltaIOManager,
    CDC_IO_MANAGER: CdcWatermarkIOManager,
    EXCEL_IO_MANAGER: ExcelIOManager,
}
