import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pytest

from gss_assets import PipelineContext, create_metadata_store, init_metadata_layer_with_location
from gss_assets.errors import InputError, LockHeld
from gss_assets.metadata import additions, locks, tables
from gss_assets.metadata.rows import delete_rows, find_rows, update_rows
from gss_assets.metadata.unity.store import UnityCatalogStore
from gss_assets.model.estate import Estate
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets_tests.support import runtimes
from gss_assets_tests.support.spark import PLACE
from gss_assets_tests.support.unity import SCHEMA

KEY = NodeKey("silver/sales", "sales")


@pytest.fixture
def other_zones(spark):
    """The session, this process and the metadata setting each have a zone of their own."""
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        patch.setenv("GSS_METADATA_TIMEZONE", "America/Argentina/Cordoba")
        time.tzset()
        yield
    time.tzset()
    spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_opening_older_metadata_only_adds_and_leaves_the_session_where_it_was(spark, unity_store):
    with unity_store.read() as db:
        versions = {row["version"]: row["description"] for row in find_rows(db, tables.schema_version)}
    assert versions["1.0.0"] == "theirs"
    assert sorted(versions) == ["1.0.0", "gss-assets.1", "gss-assets.2", "gss-assets.3"]
    assert (spark.catalog.currentCatalog(), spark.catalog.currentDatabase()) == ("spark_catalog", "default")


def test_no_zone_shifts_an_instant_and_no_text_is_read_as_sql(spark, other_zones, unity_store):
    repeated_hour = datetime(2026, 11, 1, 6, 30, 0, 123456, tzinfo=UTC)
    if runtimes.CURRENT and PLACE == "connect":
        repeated_hour = repeated_hour.replace(hour=9)  # Spark Connect 3.5 forgets which pass of the hour it is
    text = "o'h \\n %s %(x)s :x ${java.version} `a` -- \n ñ😀"
    with unity_store.write() as db:
        db.execute(tables.lineage.insert(), {"run_id": text, "created_ts": repeated_hour})
        (row,) = find_rows(db, tables.lineage, run_id=text, created_ts=repeated_hour)
    assert (row["run_id"], row["created_ts"]) == (text, repeated_hour)
    stored = spark.sql(f"SELECT run_id, unix_seconds(created_ts) FROM `{SCHEMA}`.lineage").first()
    assert tuple(stored) == (text, int(repeated_hour.timestamp()))


def test_a_block_that_raises_is_undone(unity_store):
    with unity_store.write() as db:
        db.execute(additions.pipeline.insert(), [{"pipeline_name": name, "options_json": "{}"} for name in "ab"])
    with pytest.raises(ZeroDivisionError), unity_store.write() as db:
        update_rows(db, additions.pipeline, {"pipeline_name": "a"}, {"options_json": None})
        delete_rows(db, additions.pipeline, pipeline_name="b")
        db.execute(additions.pipeline.insert(), [{"pipeline_name": "c"}, {"pipeline_name": "d"}])
        delete_rows(db, additions.pipeline, pipeline_name="d")
        raise ZeroDivisionError
    with unity_store.read() as db:
        assert [tuple(row.values()) for row in find_rows(db, additions.pipeline)] == [("a", "{}"), ("b", "{}")]


def test_of_rival_stores_one_takes_the_lock_although_its_task_is_not_written_yet(spark, unity_store):
    rivals = Barrier(3)

    def try_for_it(number):
        store = UnityCatalogStore(spark, "spark_catalog", SCHEMA)
        rivals.wait()
        with store.write() as db:
            return locks.acquire(db, Estate(), locks.new_holder(KEY, HolderKind.DETACHED, f"run{number}", f"t{number}"))

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(try_for_it, range(3)))
    with unity_store.read() as db:
        (held,) = find_rows(db, additions.lock)
    assert sorted(answer.run_id if answer else "won" for answer in answers) == [held["run_id"], held["run_id"], "won"]


def test_a_context_holds_its_node_until_it_ends_and_sees_pipeline_wide_edges(spark, unity_store):
    spark.sql(
        f"INSERT INTO `{SCHEMA}`.pipeline_dependency VALUES ('bronze', NULL, 'silver/sales', 'sales', 'hard', NULL)"
    )
    names = {"pipeline_name": KEY.pipeline, "task_name": "t", "dataset": KEY.dataset}
    where = {"metadata_backend": "unity_catalog", "metadata_catalog": "spark_catalog", "metadata_schema": SCHEMA}
    context = PipelineContext(spark, **names, **where)
    assert context.metadata_store.estate().parents[KEY] == (NodeKey("bronze", ""),)
    with pytest.raises(LockHeld, match=rf"(?s){context.run_id}.*release_by_hand"):
        PipelineContext(spark, **names, metadata_store=context.metadata_store)
    context.success_task()
    with unity_store.read() as db:
        assert [row["status"] for row in find_rows(db, tables.task_run)] == ["SUCCESS"]
        assert find_rows(db, additions.lock) == []


def test_a_spark_session_alone_does_not_choose_the_backend(spark):
    assert "GSS_SPARK_FLOW_POSTGRES_DSN" not in os.environ
    with pytest.raises(InputError, match="No metadata database is configured"):
        create_metadata_store(spark, catalog="spark_catalog", schema=SCHEMA)


def test_a_wrong_schema_or_catalog_is_named_and_nothing_is_created(spark):
    with pytest.raises(InputError, match=r"spark_catalog\.absent.*init_metadata_layer\(\)"):
        create_metadata_store(spark, backend="unity_catalog", schema="absent")
    assert not spark.catalog.databaseExists("absent")
    with pytest.raises(InputError, match=r"nowhere\.metadata.*Check the catalog"):
        create_metadata_store(spark, backend="unity_catalog", catalog="nowhere")


def test_external_tables_go_under_the_given_location(spark, tmp_path):
    with pytest.raises(InputError, match="either managed_location or external_location"):
        init_metadata_layer_with_location(spark, schema="outside")
    init_metadata_layer_with_location(spark, schema="outside", version="7", external_location=f"{tmp_path}/meta/")
    assert {log.parent.name for log in tmp_path.glob("meta/*/_delta_log")} == set(tables.catalog.tables)
    assert "7" in [row.version for row in spark.table("outside.schema_version").collect()]
