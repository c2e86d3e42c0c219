from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.spark_chinook import apply_chinook, assert_gold_is_exact_and_written_by_spark


def test_gold_is_exact_with_silver_and_gold_on_spark(spark, tmp_path):
    apply_chinook(tmp_path)
    gss("run", "sales_daily")
    assert_gold_is_exact_and_written_by_spark()
