# Databricks notebook source
import json

from databricks.sdk.runtime import dbutils

from gss_assets import prepare_copy_data

NAMES = ("pipeline_name", "dataset", "load_mode", "date_from", "date_to")
for name in NAMES:
    dbutils.widgets.text(name, "")
prepared = prepare_copy_data(**{name: dbutils.widgets.get(name) for name in NAMES})
dbutils.notebook.exit(json.dumps(prepared))
