import subprocess

import pytest
from sqlalchemy import event

from gss_assets.environment import Environment
from gss_assets.metadata import additions, tables
from gss_assets.metadata.rows import find_rows
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.bookshop import open_bookshop
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.estates import all_rows, apply_yaml, by_hand, problems_of, write_yaml
from gss_assets_tests.support.sample_contracts import CLOUD, REGIONS, SHOP, varied, with_dataset

POLICIES = tables.dataset_execution_policy
REGIONS_KEY, CLAIMS_KEY = NodeKey("load", "regions"), NodeKey("copy", "erp.dbo.claims")


def test_a_contract_gives_a_runnable_estate(store, tmp_path):
    open_bookshop(tmp_path)
    estate = store.estate()
    assert [node.problem for node in estate.nodes.values()] == [None] * 7
    into = estate.edges_into(NodeKey("gold/takings", "by_subject"))
    assert [(edge.parent.dataset, edge.mode, edge.freshness_hours) for edge in into] == [
        ("books.main.Shelf", "soft", 96),
        ("sales", "hard", None),
    ]


def test_blocks_land_in_the_columns_that_gss_bi_udfs_reads(store, tmp_path):
    apply_yaml(tmp_path, CLOUD)
    estate, rows = store.estate(), all_rows(store)
    assert rows["dataset_config"][0]["merge_keys"] == "id,line"
    assert rows["pipeline_execution_config"][0]["parameters_json"] == '{"job_id": 7}'
    assert rows["pipeline_dependency"][0]["parent_dataset"] == rows["pipeline_dependency"][0]["child_dataset"] == ""
    assert estate.pipelines["copy"].options.managed
    assert estate.ingestion_of(CLAIMS_KEY).is_cdc and estate.nodes[CLAIMS_KEY].watermark.column == "changed"
    assert (estate.workspaces["dbx"].workspace_id, estate.computes["small"].cluster_spec) == ("77", {"num_workers": 2})
    with store.read() as db:
        assert {row["name"] for row in find_rows(db, additions.asset_key)} == {"claims", "erp_dbo_claims"}


def test_applying_again_writes_nothing(store, tmp_path):
    apply_yaml(tmp_path, SHOP)
    before = all_rows(store)
    assert "no changes" in apply_yaml(tmp_path, SHOP).stdout
    assert all_rows(store) == before


def test_diff_shows_old_and_new_and_writes_nothing(store, tmp_path):
    apply_yaml(tmp_path, SHOP)
    before = all_rows(store)
    result = gss("diff", write_yaml(tmp_path, varied(SHOP, "minutes: 60", "minutes: 30")))
    assert result.stdout.splitlines()[:2] == ["~ dataset regions (load)", "    policy min_interval_minutes: 60 -> 30"]
    assert all_rows(store) == before


def test_an_invalid_estate_is_refused_whole(store, tmp_path):
    apply_yaml(tmp_path, SHOP)
    before = all_rows(store)
    apply_yaml(tmp_path, varied(varied(SHOP, "minutes: 60", "minutes: 30"), "FROM bronze.orders", "FROM s.t"), status=2)
    assert all_rows(store) == before


def test_a_failure_at_the_last_statement_leaves_nothing(store, tmp_path):
    @event.listens_for(store.engine, "before_cursor_execute")
    def fail(db, cursor, statement, *rest):
        if statement.startswith("INSERT") and "gss_deployment" in statement:
            raise RuntimeError("cut off")

    with pytest.raises(RuntimeError, match="cut off"):
        apply_yaml(tmp_path, SHOP)
    assert not any(all_rows(store).values())


def test_a_dropped_dataset_is_deactivated_and_comes_back_when_declared_again(store, tmp_path):
    apply_yaml(tmp_path, SHOP)
    first = store.configuration().content_hash
    assert "- dataset regions (load): deactivated" in apply_yaml(tmp_path, varied(SHOP, REGIONS, "")).stdout
    node = store.estate().nodes[REGIONS_KEY]
    assert (node.active, node.target_table, node.problem) == (False, "bronze.regions", None)
    assert gss("diff", tmp_path).stdout == "No changes.\n"
    apply_yaml(tmp_path, SHOP)
    assert store.configuration().content_hash == first


def test_a_dropped_dataset_is_no_longer_a_parent(tmp_path):
    reader = with_dataset(SHOP, "{pipeline: model, dataset: r, target: gold.r, sql: SELECT 1 FROM bronze.regions}")
    apply_yaml(tmp_path, reader)
    (problem,) = problems_of(tmp_path, varied(reader, REGIONS, ""), "apply")
    assert "no dataset writes bronze.regions" in problem


def test_removing_a_setting_leaves_its_dataset_enabled(tmp_path):
    apply_yaml(tmp_path, CLOUD)
    start, end = CLOUD.index("    source_table"), CLOUD.index("  - pipeline: clean")
    apply_yaml(tmp_path, varied(CLOUD[:start] + CLOUD[end:], "managed: true, ", ""))
    estate = Environment.from_settings().store.estate()
    assert estate.nodes[CLAIMS_KEY].active and estate.nodes[CLAIMS_KEY].watermark is None
    assert not estate.ingestions and not estate.pipelines["copy"].options.managed


def test_disabling_a_remote_dataset_stops_its_copy_data_too(tmp_path):
    apply_yaml(tmp_path, varied(CLOUD, "    source_table", "    enabled: false\n    source_table"))
    assert not Environment.from_settings().store.estate().ingestions["erp.dbo.claims"].is_active


def test_rows_written_another_way_are_left_alone_and_may_be_parents(store, tmp_path):
    by_hand(store, tables.pipeline_execution_config.insert().values(pipeline_name="old", execution_engine="Fabric"))
    by_hand(store, tables.dataset_config.insert().values(pipeline_name="old", dataset="fx", target_table="bronze.fx"))
    theirs = all_rows(store)
    text = varied(SHOP, "FROM bronze.orders", "FROM bronze.fx")
    assert "validate with --metadata" in problems_of(tmp_path, text)[0]
    gss("validate", tmp_path, "--metadata")
    gss("apply", tmp_path)
    assert store.estate().parents[NodeKey("model", "sales")] == (NodeKey("old", "fx"),)
    apply_yaml(tmp_path, CLOUD, "--replace-all")
    assert all(row in all_rows(store)[table] for table, rows in theirs.items() for row in rows)


def test_changing_a_row_that_contracts_do_not_own_takes_adopt(store, tmp_path):
    by_hand(store, POLICIES.insert().values(dataset="regions", min_interval_minutes=5))
    (problem,) = problems_of(tmp_path, SHOP, "apply")
    assert problem.startswith("estate.yml:18: Contracts do not own") and "5 -> 60" in problem and "--adopt" in problem
    assert "--adopt" in gss("diff", tmp_path).stderr
    gss("apply", tmp_path, "--adopt")
    apply_yaml(tmp_path, varied(SHOP, "minutes: 60", "minutes: 30"))
    assert store.estate().policies["regions"].min_interval_minutes == 30


def test_an_apply_may_not_break_a_dataset_that_it_does_not_own(tmp_path):
    store = Environment.from_settings().store
    apply_yaml(tmp_path, varied(SHOP, "connections:", "connections:\n  crm: {type: sqlite, url_env: CRM}"))
    node = {"pipeline_name": "load", "dataset": "leads"}
    by_hand(store, tables.dataset_config.insert().values(**node, source_table="leads", target_table="bronze.leads"))
    by_hand(store, additions.dataset.insert().values(**node, spec_json='{"source": {"connection": "crm"}}'))
    (problem,) = problems_of(tmp_path, SHOP, "apply")
    assert "This would break leads (load). Connection 'crm' is missing" in problem


def test_apply_undoes_edits_to_owned_rows_and_says_so(store, tmp_path):
    apply_yaml(tmp_path, SHOP)
    applied = store.configuration().content_hash
    by_hand(store, POLICIES.update().values(min_interval_minutes=5, timezone="UTC"))
    by_hand(store, tables.pipeline_dependency.delete())
    assert gss("apply", tmp_path).stdout.count("undoes an edit made by hand") == 2
    assert store.configuration().content_hash == applied


@pytest.mark.parametrize("other", [CLOUD, "# nothing yet\n"])
def test_a_wrong_folder_does_not_deactivate_everything(tmp_path, other):
    apply_yaml(tmp_path, SHOP)
    assert "--replace-all" in apply_yaml(tmp_path, other, status=2).stderr
    gss("apply", tmp_path, "--replace-all")
    estate = Environment.from_settings().store.estate()
    assert not estate.nodes[REGIONS_KEY].active and not estate.schedules[0].active and "daily" not in estate.groups


def test_a_new_target_is_said_to_start_over_and_a_new_source_to_keep_the_watermark(tmp_path):
    apply_yaml(tmp_path, SHOP)
    result = apply_yaml(tmp_path, SHOP.replace("bronze.orders", "bronze.sold"))
    assert "the next load fills it with what the source holds then" in result.stderr
    assert "watermark" not in result.stderr
    result = apply_yaml(tmp_path, SHOP.replace("bronze.orders", "bronze.sold").replace("table: orders", "table: sold"))
    assert "gss watermark set orders --clear" in result.stderr


def test_each_deployment_records_its_commit_and_content(store, tmp_path):
    folder = write_yaml(tmp_path / "repository" / "contracts", SHOP)

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(command, cwd=folder.parent, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    git("add", ".")
    git("commit", "--no-gpg-sign", "-m", "Add contracts")
    gss("apply", folder)
    (record,) = all_rows(store)["gss_deployment"]
    assert (record["git_sha"], record["content_hash"]) == (git("rev-parse", "HEAD"), store.configuration().content_hash)
    apply_yaml(folder, varied(SHOP, "minutes: 60", "minutes: 30"))
    assert store.configuration().git_sha == git("rev-parse", "HEAD") + "-dirty"
    gss("apply", folder, "--commit", "abc123")
    assert store.configuration().git_sha == "abc123"


def test_of_rival_applies_one_wins_whole(store, tmp_path):
    def rival(name):
        rows = "".join(
            f"  - {{pipeline: p, dataset: {name}{n}, target: s.{name}{n}, sql: SELECT 1}}\n" for n in range(200)
        )
        return start_gss("apply", write_yaml(tmp_path / name, "pipelines: {p: {engine: local}}\ndatasets:\n" + rows))

    for process in [rival(name) for name in "abc"]:
        output, _ = process.communicate()
        assert process.returncode == 0, output
    active = [key.dataset for key, node in store.estate().nodes.items() if node.active]
    assert len(active) == 200 and len({name[0] for name in active}) == 1
