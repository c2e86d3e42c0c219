import os
import threading
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.metadata import ledger, tables
from gss_assets.metadata.store import postgres_store
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.postgres import PASSWORD, free_port, sql

COLUMNS = """SELECT table_name, ordinal_position, column_name, data_type, is_nullable FROM information_schema.columns
             WHERE table_schema = %s AND table_name NOT LIKE 'gss%%' ORDER BY 1, 2"""
KEYS = """SELECT table_name, column_name, ordinal_position FROM information_schema.key_column_usage
          WHERE table_schema = %s AND table_name NOT LIKE 'gss%%' ORDER BY 1, 3"""


def everything_in(url):
    rows = {
        table.name: sql(url, f"SELECT t::text FROM metadata.{table.name} t ORDER BY 1")
        for table in tables.ORIGINAL_TABLES
    }
    rows["schema_version"] = [row for row in rows["schema_version"] if "gss-assets" not in row[0]]
    return rows, sql(url, COLUMNS, ["metadata"]), sql(url, KEYS, ["metadata"])


def test_a_new_schema_has_the_old_librarys_tables_column_for_column(grocer_url):
    postgres_store(grocer_url, "ours").migrate()
    assert len({row[0] for row in sql(grocer_url, COLUMNS, ["ours"])}) == 17
    assert sql(grocer_url, COLUMNS, ["ours"]) == sql(grocer_url, COLUMNS, ["metadata"])
    assert sql(grocer_url, KEYS, ["ours"]) == sql(grocer_url, KEYS, ["metadata"])


@pytest.mark.parametrize("id_column", ["fabric_workspace_id", "workspace_id"])
def test_init_only_adds_to_either_layout(grocer_url, id_column):
    table = "metadata.execution_workspace_config"
    sql(grocer_url, f"INSERT INTO {table} (workspace_key, fabric_workspace_id) VALUES ('w', 'abc')")
    if id_column == "workspace_id":
        sql(grocer_url, f"ALTER TABLE {table} RENAME fabric_workspace_id TO workspace_id")
    before = everything_in(grocer_url)
    assert "12 nodes" in gss("init").output
    assert "Applied" not in gss("init").output
    assert everything_in(grocer_url) == before
    assert Environment.from_settings().store.estate().workspaces["w"].workspace_id == "abc"


def test_migrations_are_recorded_by_number(store):
    with store.read() as db:
        assert sorted(db.scalars(sa.select(tables.schema_version.c.version))) == [f"gss-assets.{n}" for n in (1, 2, 3)]


def test_metadata_from_a_newer_version_is_refused(store):
    with store.write() as db:
        db.execute(tables.schema_version.insert(), {"version": "gss-assets.99"})
    with pytest.raises(InputError, match="Upgrade gss-assets"):
        store.migrate()


def test_rival_first_uses_migrate_once(database_url):
    applied = []
    rivals = [
        threading.Thread(target=lambda: applied.extend(postgres_store(database_url, "m").migrate())) for _ in range(4)
    ]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert [migration.number for migration in applied] == [1, 2, 3]


def test_postgresql_asks_for_init_and_takes_any_schema_name(database_url):
    os.environ |= {"GSS_SPARK_FLOW_POSTGRES_DSN": database_url, "GSS_SPARK_FLOW_SCHEMA": 'Meta "2"; x'}
    assert "gss init" in gss("status", status=2).output
    gss("init")
    assert gss("status", "--json").stdout.strip() == "[]"


def test_an_unreachable_database_is_explained_without_its_password():
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = f"postgresql://bi:{PASSWORD}@127.0.0.1:{free_port()}/x"
    output = gss("status", status=1).output
    assert "Check that the database is up" in output
    assert PASSWORD not in output


def test_timestamps_are_in_the_metadata_zone_whatever_the_connections(database_url):
    name = database_url.rpartition("/")[2]
    sql(database_url, f"ALTER DATABASE {name} SET timezone = 'Asia/Tokyo'")
    os.environ |= {"GSS_SPARK_FLOW_POSTGRES_DSN": database_url, "GSS_METADATA_TIMEZONE": "America/Argentina/Cordoba"}
    assert "The server's time zone is Asia/Tokyo" in gss("init").output
    noon = datetime(2026, 4, 15, 12, tzinfo=UTC)
    with Environment.from_settings().connect().write() as db:
        ledger.open_run(db, "r", "p", start_ts=noon)
        assert db.scalar(sa.select(tables.run.c.start_ts)) == noon
    assert sql(database_url, "SELECT start_ts::text FROM metadata.run") == [("2026-04-15 09:00:00",)]
    os.environ["GSS_METADATA_TIMEZONE"] = "Asia/Tokyo"
    assert "time zone" not in gss("init").output


def test_a_role_without_rights_is_told_what_to_grant(postgres_metadata, database_url):
    role = f"reader_{database_url.rpartition('/')[2]}"
    sql(database_url, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA metadata TO {role}")
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url.replace("//postgres:", f"//{role}:")
    assert "Grant this role" in gss("status", status=2).output


def test_a_damaged_or_misplaced_embedded_store_is_explained(home):
    home.mkdir()
    (home / "metadata.db").write_text("not a database, " * 100)
    assert "Restore the file" in gss("status", status=2).output
    os.environ["GSS_HOME"] = str(home / "metadata.db" / "inside")
    assert "Point GSS_HOME elsewhere" in gss("status", status=2).output
