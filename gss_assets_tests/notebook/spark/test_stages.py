import pytest
from gss_bi_udfs import utils as their_utils

from gss_assets import utils
from gss_assets.errors import InputError


@pytest.mark.parametrize(("stage", "catalog"), [(None, "sales_dev"), ("qa", "sales_qa"), ("pro", "sales")])
def test_the_environment_names_the_catalog(monkeypatch, stage, catalog):
    if stage:
        monkeypatch.setenv("ENV", stage)
    for library in (utils, their_utils):
        assert (library.get_env(), library.get_env("x")) == (stage or "dev", stage or "x")
        assert library.get_env_catalog("sales") == catalog
        assert library.get_env_table_path("sales", "gold.t") == f"{catalog}.gold.t"


def test_a_table_is_described_before_and_after_it_exists(spark, table, frame):
    catalog, schema, name = table.split(".")
    path = f"{utils.get_schema_root_location(spark, catalog, schema)}/{name}"
    named = {"catalog": catalog, "schema": schema, "table": name}
    absent = named | {"full_table_name": table, "path": path, "exists": False, "provider": None, "table_type": None}
    assert utils.get_table_info(spark, full_table_name=table) == absent
    frame("Location, Type", "1, 2").write.format("delta").saveAsTable(table)
    assert utils.get_table_info(spark, **named) == absent | {
        "exists": True,
        "provider": "delta",
        "table_type": "MANAGED",
    }
    with pytest.raises(InputError, match=r"catalog\.schema\.table"):
        utils.get_table_info(spark, full_table_name="a.b")
    with pytest.raises(InputError, match=r"spark_catalog\.nope cannot be used.*ENV"):
        utils.get_schema_root_location(spark, catalog, "nope")


def test_each_type_has_the_default_that_gss_bi_udfs_gives_it(spark):
    kinds = "tinyint int bigint double decimal(9,2) string boolean date timestamp timestamp_ntz binary array<int>"
    fields = spark.sql("SELECT " + ", ".join(f"CAST(NULL AS {kind})" for kind in kinds.split())).schema
    ours, theirs = (
        spark.range(1).select(
            *(library.get_default_value_by_type(f.dataType).alias(f"c{n}") for n, f in enumerate(fields))
        )
        for library in (utils, their_utils)
    )
    assert (ours.dtypes, ours.first()) == (theirs.dtypes, theirs.first())
    assert ours.first()[4:7] == (-999, "N/A", False)
