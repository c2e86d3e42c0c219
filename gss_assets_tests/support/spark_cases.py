"""Which Spark cases `make test` leaves out, to save time. SPARK_TESTS=all runs every one."""

import os

from gss_assets_tests.support import runtimes

_RUNS_ALL = os.environ.get("SPARK_TESTS") == "all"
# Of loading/loads, one case for each path that is Spark's own. The rules of writing are shared, so others add little.
_CHOSEN = {
    "test_a_snapshot_rerun_replaces_its_own_date_and_no_other",
    "test_an_empty_snapshot_replaces_its_date_and_is_what_readers_see",
    "test_merge_counts_only_rows_that_change",
    "test_a_new_source_column_is_added[merge]",
    "test_an_empty_first_load_makes_the_table[snapshot]",
    "test_a_number_that_does_not_fit_the_stored_type_is_an_error",
    "test_on_schema_change_can_refuse_new_columns_or_replace_types",
    "test_a_second_change_on_one_day_corrects_that_days_version",
    "test_the_surrogate_key_depends_only_on_the_key_and_the_day",
    "test_a_failed_check_publishes_nothing_and_reports_every_result",
    "test_a_window_replaces_its_own_days_and_no_others[postgresql-America/Argentina/Cordoba]",
    "test_rewinding_an_append_picks_up_missed_rows_and_doubles_none[None]",
    "test_a_load_overtaken_by_another_of_its_node_publishes_nothing",
    "test_a_lost_lock_or_a_cancelled_run_publishes_nothing[cdc merge]",
    "test_old_dates_are_nulled_and_audited_once[{'mode': 'snapshot'}]",
    "test_a_file_is_appended_once[True]",
    "test_an_older_value_does_not_overwrite_what_an_idle_rerun_confirmed",
    "test_a_table_that_went_back_catches_up[by version-append]",
    "test_a_rewound_append_keeps_as_many_equal_rows_as_the_source_has",
    "test_a_struct_that_gained_a_field_is_taken_by_a_full_refresh[merge]",
    "test_the_date_fix_takes_dates_that_the_lake_cannot_hold[America/Lima-CLAMP]",
    "test_a_numeric_with_no_precision_is_rounded_as_the_server_would_with_a_warning",
    "test_a_filter_on_floats_does_not_trust_statistics",
    "test_a_sum_past_a_bigint_names_its_column_and_a_cast_that_works",
    "test_spark_sql_runs_too",
    "test_a_full_refresh_takes_the_sources_types_or_leaves_the_table_and_can_be_undone",
    "test_descriptions_are_comments_and_outlast_a_change_of_schema",
    "test_deletions_are_committed_with_the_increment[postgresql-increments]",
    "test_it_finds_and_repairs_what_a_watermark_cannot_see[postgresql-merge]",
    "test_parameters_are_values_and_never_sql",
    "test_a_query_is_not_skipped_over_what_a_crashed_load_left",
    "test_only_the_slices_of_changed_rows_are_replaced",
    "test_each_file_may_show_less_than_the_others[write0]",
    "test_a_function_gets_arrow_and_the_runs_context",
}
# The slowest of those that `make test-runtime` runs anyway, on the Spark that notebooks have.
_LEFT_TO_THE_RUNTIME = {
    "test_a_context_holds_its_node_until_it_ends_and_sees_pipeline_wide_edges",
    "test_external_tables_go_under_the_given_location",
    "test_a_block_that_raises_is_undone",
    "test_they_leave_the_rows_and_the_counts_that_gss_bi_udfs_does",
    "test_an_append_that_was_restored_away_is_made_again",
    "test_a_backfill_replaces_its_window_alone_and_leaves_the_watermark",
    "test_a_released_writer_that_wakes_just_before_its_successor_keeps_that_one_out",
    "test_a_batch_that_was_chosen_too_early_loses_only_what_is_there",
}
# The slowest of the rest. Each has a twin that runs: on another store, or with another table feature.
_SLOW_TWINS = {
    "test_another_migration_adds_a_table_and_a_column_on_delta",
    "test_configuration_rows_come_back_as_written[spark]",
    "test_a_watermark_keeps_its_digits_and_only_moves_forward[spark]",
    "test_such_a_table_is_followed_through_a_restore_by_time_and_fenced[enableRowTracking]",
}


def is_left_out(item):
    if _RUNS_ALL or runtimes.CURRENT:
        return False
    if item.name in _LEFT_TO_THE_RUNTIME | _SLOW_TWINS:
        return True
    on_spark = hasattr(item, "callspec") and item.callspec.params.get("engine_name") == "spark"
    if not on_spark or item.path.parent.name != "loads":
        return False
    return item.name.replace("[spark]", "").replace("[spark-", "[") not in _CHOSEN
