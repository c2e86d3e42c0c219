"""The Chinook contracts, changed in nothing but their engines."""

import os
import shutil

from gss_assets.environment import Environment
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import reference


def apply_chinook(folder, on_spark=("model.yml",)):
    os.environ["CHINOOK_URL"] = (
        f"sqlite:///{shutil.copyfile(reference('chinook', 'chinook.sqlite'), folder / 'source.db')}"
    )
    (contracts := folder / "contracts").mkdir()
    for file in reference("chinook", "contracts").iterdir():
        engine = "spark" if file.name in on_spark else "local"
        (contracts / file.name).write_text(file.read_text().replace("engine: local", f"engine: {engine}"))
    gss("apply", contracts)


def assert_gold_is_exact_and_written_by_spark():
    for table, order in (("sales_by_country", "country"), ("sales_by_genre", "genre, year")):
        printed = gss("query", f"SELECT * FROM gold.{table} ORDER BY {order}", "--csv").stdout
        assert printed.splitlines() == reference("chinook", f"{table}.csv").read_text().splitlines()
    for table in ("silver.sales", "gold.sales_by_country", "gold.sales_by_genre"):
        assert next(Environment.from_settings().lake.open(table).commits())["engineInfo"].startswith("Apache-Spark")
