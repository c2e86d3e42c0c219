# Databricks notebook source
import json

from databricks.sdk.runtime import dbutils

from gss_assets import complete_copy_data

NAMES = ("validation_output", "copydata_output", "upper_bound_output")
for name in NAMES:
    dbutils.widgets.text(name, "")
result = complete_copy_data(*map(dbutils.widgets.get, NAMES))
if result["status"] == "FAILED":
    raise RuntimeError(f"The copy of {result['dataset']} failed. {' '.join(result['errors'])}")
dbutils.notebook.exit(json.dumps(result))
