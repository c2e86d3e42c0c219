"""Gets a place ready for the demo, and refuses one that holds a real estate."""

import shutil
from datetime import date, timedelta
from pathlib import Path

import yaml
from dotenv import set_key

from gss_assets import settings
from gss_assets.demo.insurer import write_budget
from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.settings import current_settings

CONTRACTS = Path(__file__).with_name("contracts")
GROUP = "insurer_daily"
GOLD_QUERY = "SELECT * FROM gold.loss_ratio ORDER BY product"


def prepare(environment: Environment) -> Path:
    """Set up the demo's folder and its variables. Returns the path of the source database."""
    _refuse_a_real_estate(environment)
    folder = current_settings().home / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    database = folder / "insurer.sqlite"
    # Kept in GSS_HOME, so that `gss ui` and `gss run` find the demo's sources later.
    for name, value in (("GSS_DEMO_URL", f"sqlite:///{database}"), ("GSS_FILES_ROOT", str(folder / "files"))):
        set_key(current_settings().defaults_file, name, value)
    settings.load_defaults()
    budgets = Environment.from_settings().files_folder("gss_demo/budget")
    if not budgets.exists():
        write_budget(budgets)
    return database


def with_calendar() -> Path:
    """A copy of the demo's contracts that declares a calendar."""
    folder = current_settings().home / "demo" / "contracts"
    shutil.copytree(CONTRACTS, folder, dirs_exist_ok=True)
    start = settings.today() - timedelta(days=13)
    (folder / "calendar.yml").write_text(f'calendar: {{start: "{start}"}}\n')
    return folder


def last_two_business_days() -> list[date]:
    days = (settings.today() - timedelta(days=back) for back in range(3, -1, -1))
    return [day for day in days if day.weekday() < 5][-2:]


def _refuse_a_real_estate(environment: Environment) -> None:
    store = environment.connect()
    store.migrate()
    datasets = [entry for path in CONTRACTS.glob("*.yml") for entry in yaml.safe_load(path.read_text())["datasets"]]
    nodes = store.estate().nodes
    remedy = "Set GSS_HOME to a new folder, and unset GSS_SPARK_FLOW_POSTGRES_DSN and GSS_LAKE."
    if nodes.keys() - {(entry["pipeline"], entry["dataset"]) for entry in datasets}:
        raise InputError(f"The metadata in {store.label} has other datasets, which the demo would disturb. {remedy}")
    if not nodes and (taken := [entry["target"] for entry in datasets if environment.lake.exists(entry["target"])]):
        raise InputError(f"The lake already has {', '.join(taken)}, which the demo would overwrite. {remedy}")
