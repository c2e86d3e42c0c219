import json
import os
import sqlite3
from contextlib import closing

from gss_assets.environment import Environment
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, write_yaml
from gss_assets_tests.support.manual import commands
from gss_assets_tests.support.secrets import KEY, files_holding, hashed

CONTRACT = """
    template_version: "1.2"
    connections: {erp: {type: sqlite, url_env: ERP_URL}}
    pipelines: {hr: {layer: bronze, engine: local}}
    groups: {hr: {targets: [{pipeline: hr}]}}
    datasets:
      - pipeline: hr
        dataset: staff
        target: bronze.staff
        source: {connection: erp, table: staff POLICY}
        write: {mode: scd2, keys: [email]}
        watermark: {column: n, type: int}
        parquet_date_fix: {columns: [born]}
        checks: [{sql: n > 0 CHECK, name: sound, on_failure: quarantine}]
      - {pipeline: hr, dataset: staff_by_office, target: gold.offices, sql: SELECT * FROM bronze.staff}
"""


def test_no_file_has_the_value_after_the_manual_s_steps(tmp_path, home, monkeypatch):
    def source(script):
        with closing(sqlite3.connect(tmp_path / "erp.db")) as db:
            db.executescript(script)

    monkeypatch.chdir(tmp_path)
    os.environ |= {"ERP_URL": f"sqlite:///{tmp_path}/erp.db", "GSS_MASK_KEY": KEY}
    source("""CREATE TABLE staff (email text, password text, n int, born date);
        INSERT INTO staff VALUES ('ana@leaked', 'leaked-1', 1, '0001-01-01'), ('bo@leaked', 'leaked', 2, NULL),
            ('cy@leaked', 'leaked-3', NULL, NULL), ('ana@leaked', 'leaked-4', 1, NULL)""")
    apply_yaml("contracts", CONTRACT.replace(" POLICY", "").replace("CHECK", "AND length(password) > 6"))
    gss("run", "hr", status=1)
    source("DELETE FROM staff WHERE password = 'leaked-4'")
    gss("run", "hr")
    Environment.from_settings().lake.open("bronze.staff").delta.create_checkpoint()
    holding = " ".join(files_holding("leaked", home))
    places = ("staff/part", "staff/_delta_log", "checkpoint.parquet", "quarantine", "audit", "gold", "metadata.db")
    assert [place for place in (*places, "dagster/history") if place not in holding] == []

    policy = ", exclude: [password], mask: {email: hash}"
    write_yaml("contracts", CONTRACT.replace(" POLICY", policy).replace("CHECK", "AND n <> 2"))
    apply, look, purge, purge_child = commands("docs/purging.md")
    gss(*apply)
    assert "staff_by_office" in gss(*look).stdout and files_holding("leaked", home / "lake/bronze")
    gss(*purge)
    gss(*purge_child)
    assert files_holding("leaked", home) == []
    source("UPDATE staff SET n = 3 WHERE n IS NULL")
    gss("run", "hr")
    assert {each["status"] for each in json.loads(gss("verify", "--json").stdout)} == {"equal"}
    emails = gss("query", "SELECT email FROM gold.offices ORDER BY n", "--csv").stdout.split()
    assert emails == ["email", hashed("ana@leaked"), hashed("cy@leaked")]
    gss("audit")
