"""Migrations create what the release created, add up to the live tables, and can be followed by another."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa

from gss_assets.metadata import additions, migrations, tables
from gss_assets.metadata.schema_history import MIGRATIONS, Migration
from gss_assets.metadata.store import embedded_store, postgres_store
from gss_assets.metadata.unity.store import UnityCatalogStore
from gss_assets_tests.release.restoring import restore
from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss

# The manual's own example.
NEXT = replace(
    eval(manual.blocks("docs/metadata.md", "python")[0], {"Migration": Migration}), number=len(MIGRATIONS) + 1
)
_ON_POSTGRESQL = """
    SELECT table_name || ' ' || ordinal_position, concat_ws(' ', column_name, data_type, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = :schema
    UNION ALL SELECT indexname, replace(indexdef, :schema || '.', '') FROM pg_indexes WHERE schemaname = :schema"""


def layout(store):
    """Every table, column, key and index, in the database's own words."""
    with store.read() as db:
        if db.dialect.name == "sqlite":
            return dict(db.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())
        return dict(db.execute(sa.text(_ON_POSTGRESQL), {"schema": store.schema}).all())


def shapes(db, listed):
    return {
        table.name: [
            (c.name, c.type.compile(db.dialect).split(" ")[0].replace("DOUBLE_", ""), c.primary_key) for c in table.c
        ]
        for table in listed
    }


def history(store):
    columns = tables.schema_version.c
    with store.read() as db:
        return sorted(db.execute(sa.select(columns.version, columns.description, columns.modified_tables)))


@pytest.fixture(params=["sqlite", "postgresql"])
def stores(request, home, tmp_path):
    """The store of the estate that the release wrote, and one that has no tables yet."""
    if request.param == "sqlite":
        restore(home)
        return embedded_store(home / "metadata.db"), embedded_store(tmp_path / "new.db")
    restore(home, url := request.getfixturevalue("database_url"))
    return postgres_store(url, "metadata"), postgres_store(url, "fresh")


def test_the_first_two_create_exactly_what_the_release_created(stores, monkeypatch):
    released, new = stores
    monkeypatch.setattr(migrations, "MIGRATIONS", MIGRATIONS[:2])
    new.migrate()
    assert "gss_task_run_running" in layout(released)
    assert layout(new) == layout(released)
    assert history(new) == history(released)


def test_the_first_two_send_spark_what_the_release_sent(monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", MIGRATIONS[:2])
    spark = mock.Mock(**{"sql.return_value.columns": ["name"], "sql.return_value.collect.return_value": []})
    UnityCatalogStore(spark, "ops", "metadata").migrate()
    sent = [call.args[0] for call in spark.sql.call_args_list if call.args[0].startswith(("CREATE", "ALTER"))]
    assert sent == Path(__file__).with_name("released_on_delta.sql").read_text().splitlines()[1:]


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
def test_the_live_tables_are_the_sum_of_the_migrations(stores):
    released, new = stores
    new.migrate()
    with new.read() as db:
        built = sa.MetaData()
        built.reflect(db, new.schema)
        assert shapes(db, built.tables.values()) == shapes(db, (*tables.ORIGINAL_TABLES, *additions.ADDED_TABLES))
    released.migrate()
    assert layout(released) == layout(new)


def test_no_migration_widens_a_table_of_gss_bi_udfs():
    widened = [word.partition("(")[0] for each in (*MIGRATIONS, NEXT) for word in each.columns.split() if "(" in word]
    assert widened
    assert [name for name in widened if not name.startswith("gss_")] == []


def assert_the_next_migration_adds_to(store, monkeypatch, apply):
    with store.write() as db:
        db.execute(additions.alert.insert(), {"alert_id": "before"})
    monkeypatch.setattr(migrations, "MIGRATIONS", (*MIGRATIONS, NEXT))
    apply()
    assert (NEXT.version, NEXT.description, "gss_note, gss_alert") in history(store)
    # As after a crash on Delta: the changes are there, and their record is not.
    with store.write() as db:
        db.execute(tables.schema_version.delete().where(tables.schema_version.c.version == NEXT.version))
    assert store.migrate() == [NEXT]
    assert store.migrate() == []

    later = sa.MetaData()
    alert = sa.Table("gss_alert", later, sa.Column("alert_id", sa.Text), sa.Column("tries", sa.Integer))
    note = sa.Table(
        "gss_note",
        later,
        *(sa.Column(name, sa.Text) for name in ("note_id", "body")),
        sa.Column("written_ts", sa.DateTime),
    )
    with store.write() as db:
        db.execute(alert.insert(), {"alert_id": "after", "tries": 2})
        db.execute(note.insert(), {"note_id": "n", "body": "hello", "written_ts": datetime(2025, 3, 4, 5)})
    with store.read() as db:
        assert sorted(db.execute(sa.select(alert))) == [("after", 2), ("before", None)]
        assert db.execute(sa.select(note)).all() == [("n", "hello", datetime(2025, 3, 4, 5))]


def test_another_migration_adds_a_table_and_a_column_to_a_released_database(stores, monkeypatch):
    released, new = stores
    assert_the_next_migration_adds_to(released, monkeypatch, lambda: gss("init"))
    new.migrate()
    assert "gss_note_by_time" in layout(released)
    assert layout(released) == layout(new)


def test_another_migration_takes_any_schema_name(database_url, monkeypatch):
    store = postgres_store(database_url, 'Meta "2"; 5%')
    store.migrate()
    assert_the_next_migration_adds_to(store, monkeypatch, store.migrate)


def test_another_migration_adds_a_table_and_a_column_on_delta(spark, unity_store, monkeypatch):
    try:
        assert_the_next_migration_adds_to(unity_store, monkeypatch, unity_store.migrate)
    finally:
        spark.sql(f"DROP TABLE IF EXISTS `{unity_store.schema}`.gss_note")
        spark.sql(f"DELETE FROM `{unity_store.schema}`.schema_version WHERE version = '{NEXT.version}'")
