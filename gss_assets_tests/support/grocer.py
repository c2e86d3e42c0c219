"""A grocer's metadata, as gss-bi-udfs keeps it: that library creates the tables, and plain SQL fills them."""

import json
from datetime import UTC, datetime, timedelta

import gss_spark_flow as old_library
import psycopg

NOW = datetime(2025, 5, 14, 12, tzinfo=UTC)
"""A Wednesday. The history ends shortly before it."""
COPY, DAILY, HOURLY = "0.Copy_Tables", "margins_daily", "tills_hourly"
# Each copied table's policy. Tickets are loaded by CDC, and have none.
_COPIED = {
    "till.dbo.tickets": None,
    "till.dbo.stores": {"min_interval_minutes": 10080},
    "club.dbo.members": {"min_interval_minutes": 1440},
    "books.dbo.accounts": {
        "min_interval_minutes": 1440,
        "schedule_expr": "0 30 8 * * ?",
        "timezone": "America/Montevideo",
    },
    "books.dbo.banks": {"schedule_expr": "0 0 6 ? * MON", "timezone": "America/Montevideo"},
}
# Each notebook's dataset, and the pipelines and datasets that it reads.
_BUILT = {
    "silver/tickets": ("silver.tickets", [(COPY, "till.dbo.tickets")]),
    "silver/stores": ("silver.stores", [(COPY, "till.dbo.stores")]),
    "silver/ledger": ("silver.ledger", [(COPY, "books.dbo.accounts"), (COPY, "books.dbo.banks")]),
    "silver/dim_member": ("dim_member", [(COPY, "club.dbo.members")]),
    "gold/dim_member": ("dim_member", [("silver/dim_member", "dim_member")]),
    "gold/margins": (
        "gold.margins",
        [("silver/tickets", "silver.tickets"), ("silver/ledger", "silver.ledger"), ("gold/dim_member", "dim_member")],
    ),
    "gold/coupons": ("gold.coupons", [("silver/tickets", "silver.tickets")]),
}
# Pipeline, dataset, status, and how many hours before NOW it started.
_HISTORY = [
    (COPY, "till.dbo.tickets", "SUCCESS", 3),
    (COPY, "till.dbo.stores", "SUCCESS", 50),
    (COPY, "till.dbo.stores", "SKIPPED", 3),
    (COPY, "club.dbo.members", "SUCCESS", 27),
    (COPY, "books.dbo.accounts", "SUCCESS", 24),
    (COPY, "books.dbo.banks", "SUCCESS", 50),
    ("silver/stores", "silver.stores", "SUCCESS", 49),
    ("silver/dim_member", "dim_member", "SUCCESS", 26),
    ("gold/dim_member", "dim_member", "SUCCESS", 25),
    ("gold/margins", "gold.margins", "FAILED", 23),
    ("silver/ledger", "silver.ledger", "RUNNING", 23),
    ("silver/tickets", "silver.tickets", "RUNNING", 1),
]


def fill(url):
    with psycopg.connect(url, autocommit=True) as connection:
        old_library.init_metadata_layer_postgres(connection)

        def insert(table, **row):
            values = ", ".join(["%s"] * len(row))
            connection.execute(f"INSERT INTO metadata.{table} ({', '.join(row)}) VALUES ({values})", [*row.values()])

        def configure(table, **row):
            insert(table, **{"is_active": True, "created_ts": _ago(900), "updated_ts": _ago(800)} | row)

        _copies(insert, configure)
        _notebooks(insert, configure)
        _groups(configure)
        _history(insert)


def _ago(hours):
    return NOW.replace(tzinfo=None) - timedelta(hours=hours)


def _copies(insert, configure):
    for key, kind in (("sql_shops", "SQL Server"), ("lake", "Lakehouse")):
        about = {"connection_type": kind, "description": "Cajas y depósitos"}
        configure("connection_config", connection_key=key, fabric_connection_id=f"id-of-{key}", **about)
    fabric = {"execution_engine": "fabric", "fabric_group_id": "space", "fabric_pipeline_id": "item"}
    configure("pipeline_execution_config", pipeline_name=COPY, medallion_layer="bronze", **fabric)
    for dataset, policy in _COPIED.items():
        database, schema, table = dataset.split(".")
        query = f"SELECT * FROM {schema}.{table}"
        source = {"source_connection_key": "sql_shops", "source_connection_type": "SQL Server", "source_query": query}
        source |= {"source_database": database, "source_schema": schema, "source_table": table, "is_cdc": not policy}
        sink = {
            "sink_connection_key": "lake",
            "sink_path_template": f"{database}/{table}",
            "sink_file_format": "Parquet",
        }
        if policy:
            configure("dataset_execution_policy", dataset=dataset, skip_if_fresh=True, **policy)
        else:
            source["cdc_source_query"] = query + " WHERE id > {lower_watermark} AND id <= {upper_watermark}"
            watermark = {"pipeline_name": COPY, "dataset": dataset, "watermark_column": "id", "watermark_type": "long"}
            insert("dataset_config", merge_keys="id", target_table="bronze.tickets", **watermark)
            insert("watermark_state", last_watermark="5120", last_run_id="run-0", updated_ts=_ago(3), **watermark)
        configure("bronze_ingestion_config", dataset=dataset, **source, **sink)


def _notebooks(insert, configure):
    for number, (pipeline, (dataset, parents)) in enumerate(_BUILT.items()):
        configure(
            "pipeline_execution_config",
            pipeline_name=pipeline,
            medallion_layer=pipeline.partition("/")[0],
            execution_engine="databricks",
            databricks_workspace="https://grocer.example.invalid",
            databricks_path=f"/Shared/{pipeline}",
            parameters_json=json.dumps({"job_id": 100 + number, "region": "south"}),
            is_active=pipeline != "gold/coupons",
        )
        child = {"child_pipeline": pipeline, "child_dataset": dataset}
        for parent, its_dataset in parents:
            insert(
                "pipeline_dependency",
                parent_pipeline=parent,
                parent_dataset=its_dataset,
                dependency_mode="hard",
                **child,
            )
    soft = {"parent_pipeline": "silver/stores", "parent_dataset": "silver.stores", "dependency_mode": "soft"}
    insert(
        "pipeline_dependency", child_pipeline="gold/margins", child_dataset="gold.margins", freshness_hours=200, **soft
    )


def _groups(configure):
    for order, (group, pipeline) in enumerate(
        [(DAILY, "gold/margins"), (DAILY, "gold/coupons"), (HOURLY, "silver/tickets")]
    ):
        target = {"pipeline_name": pipeline, "dataset": _BUILT[pipeline][0], "is_active": pipeline != "gold/coupons"}
        configure("pipeline_dependency_group", group_name=group, execution_order=order, **target)
    for name, group, cron in (("margins_06h", DAILY, "0 0 6 * * ?"), ("tills_open", HOURLY, "0 0 9-21 ? * MON-SAT")):
        when = {"schedule_expr": cron, "timezone": "America/Montevideo"}
        configure("pipeline_dependency_group_schedule", schedule_name=name, group_name=group, **when)


def _history(insert):
    for number, (pipeline, dataset, status, hours) in enumerate(_HISTORY):
        both = {
            "run_id": f"run-{number}",
            "start_ts": _ago(hours),
            "end_ts": None if status == "RUNNING" else _ago(hours - 0.1),
        }
        insert("run", pipeline_name=pipeline, status="SUCCESS" if status == "SKIPPED" else status, **both)
        skip = {"decision": "SKIP_FRESH", "reused_run_id": "run-1", "reused_task_run_id": "task-1"}
        more = {"SUCCESS": {"rows_out": 40}, "SKIPPED": skip}.get(status, {})
        insert(
            "task_run", task_run_id=f"task-{number}", task_name=dataset, dataset=dataset, status=status, **both, **more
        )
        about = {"run_id": both["run_id"], "task_name": dataset, "created_ts": both["end_ts"]}
        if status == "FAILED":
            insert("error_log", error_id=f"error-{number}", error_type="KeyError", message="'margin'", **about)
        elif status == "SUCCESS":
            insert("lineage", input_table="elsewhere", output_table=dataset, **about)
            insert("data_quality", check_name="rows", metric_value=40, threshold_value=1, status="PASS", **about)
