import os
import socket
import sys

import pytest

from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.previews import FROM_SHOP, counts, statuses

LARGER = "SELECT id, country, amount FROM t.orders WHERE amount >= 60"
REMOTE = {"layer": "bronze", "engine": "fabric", "pipeline_id": "one"}


def test_the_manuals_example(project, monkeypatch):
    page = "docs/preview.md"
    project.source.run("ALTER TABLE orders ADD refunded BOOLEAN; UPDATE orders SET refunded = id = 2")
    (contract,), (query,), (shown,) = (manual.blocks(page, kind) for kind in ("yaml", "sql", "text"))
    monkeypatch.setattr(project, "written", lambda: write_yaml(project.folder, contract))
    project.deploy()
    write_yaml(project.folder, contract.replace(contract.partition("sql: ")[2].splitlines()[0], query.strip()))
    (command,) = manual.commands(page, contracts=project.folder)
    assert gss(*command).stdout.startswith(shown)


def test_what_leaves_rows_alone_builds_nothing(shop):
    shop.set("large", description="Big ones", owners=["team:x"], columns={"id": {"description": "Key"}}, verify=True)
    shop.blocks["pipelines"]["p"]["parameters"] = {"unused": 1}
    assert shop.printed("--json") == "[]\n"
    assert "change no dataset's rows" in shop.printed()
    assert "change no dataset's rows" in shop.printed("--markdown")
    assert list(shop.preview("--also", "large")) == ["large", "revenue"]


def test_descendants_read_what_was_built_and_parents_are_read_from_the_real_lake(shop):
    shop.set("large", sql=LARGER)
    del os.environ["SHOP_URL"]
    found = shop.preview()
    assert [(name, counts(each)) for name, each in found.items()] == [("large", (0, 1)), ("revenue", (1, 1))]
    assert [each["row"]["revenue"] for each in found["revenue"]["examples"]] == ["150", "100"]
    assert (found["revenue"]["reason"], found["revenue"]["drift"]) == ("it depends on large", None)


def test_a_parameter_touches_the_queries_that_use_it_and_a_zone_its_connections_datasets(shop):
    shop.blocks["pipelines"]["p"]["parameters"] = {"least": 50}
    shop.set("large", sql=LARGER.replace("60", "CAST($least AS INT)"))
    shop.deploy()
    shop.blocks["pipelines"]["p"]["parameters"] = {"least": 60}
    assert list(shop.preview()) == ["large", "revenue"]
    assert counts(shop.preview("--param", "least=90")["large"]) == (0, 2)
    shop.blocks["connections"]["shop"]["timezone"] = "America/Lima"
    assert shop.preview()["orders"]["reason"] == "its contract changes: connection"


def test_new_moved_and_removed_datasets(shop):
    del shop.datasets["revenue"]
    shop.set("large", target="t.big")
    shop.set("ids", sql="SELECT id FROM T.Big")
    found = shop.preview()
    assert statuses(found) == {"large": "built", "ids": "built", "revenue": "disabled"}
    assert (counts(found["large"]), found["ids"]["columns_added"]) == ((3, 0), ["id"])
    assert found["large"]["notes"] == ["Its earlier target, t.large, stays as it is."]


def test_a_failed_check_blocks_hard_children_and_is_judged_against_the_real_table(shop):
    shop.set("large", sql=LARGER, checks=[{"row_count_change": {"max_percent": 10}}, {"not_null": "id"}])
    shop.set("below", sql="SELECT * FROM t.revenue")
    shop.set("soft", sql="FROM t.large", depends_on=[{"pipeline": "p", "dataset": "large", "mode": "soft"}])
    found = shop.preview(status=1)
    assert statuses(found) == {"large": "failed", "revenue": "blocked", "below": "blocked", "soft": "built"}
    assert "2 rows after 3" in found["large"]["message"]
    assert [check["status"] for check in found["large"]["checks"]] == ["FAILED", "PASSED"]
    assert (counts(found["revenue"]), counts(found["soft"])) == ((None, None), (3, 0))
    shop.datasets["large"]["checks"][0]["on_failure"] = "warn"
    assert "WARNED: 2 rows after 3" in shop.printed()


def test_references_and_functions_read_both_lakes_and_their_printing_stays_out_of_the_json(shop, tmp_path, capfd):
    (tmp_path / "noisy.py").write_text(
        "import os\ndef both(large, orders):\n    print('noise')\n    os.write(1, b'noise')\n"
        "    return [{'id': 2, 'large': len(large), 'orders': len(orders)}]"
    )
    shop.set("large", sql=LARGER)
    checks = [{"references": {"column": "id", "table": table}, "name": table} for table in ("t.orders", "t.large")]
    checks[1]["on_failure"] = "warn"
    shop.set("sizes", python="noisy:both", inputs=["t.large", "t.orders"], checks=checks)
    sys.path.append(str(tmp_path))
    try:
        sizes = shop.preview()["sizes"]
    finally:
        sys.path.remove(str(tmp_path))
    assert sizes["examples"][0]["row"] == {"id": "2", "large": "2", "orders": "3"}
    assert [check["status"] for check in sizes["checks"]] == ["PASSED", "WARNED"]
    assert capfd.readouterr() == ("", "noise")


def test_a_remote_dataset_is_not_previewed_nor_what_stands_on_it(project):
    project.blocks["pipelines"]["far"] = REMOTE
    project.set("copied", pipeline="far")
    project.set("built_on", sql="SELECT * FROM t.copied")
    project.set("orders", source=FROM_SHOP)
    assert statuses(project.preview()) == {"copied": "not_previewed", "built_on": "not_previewed", "orders": "built"}
    gss("apply", project.written())
    project.blocks["pipelines"]["far"] = REMOTE | {"pipeline_id": "two"}
    assert statuses(project.preview()) == {"copied": "not_previewed", "built_on": "not_previewed"}


def test_a_parent_that_was_never_loaded_is_named_with_the_way_to_build_it(project):
    project.set("orders", source=FROM_SHOP)
    gss("apply", project.written())
    project.set("large", sql=LARGER)
    assert "orders (p) has never been loaded. To build it too, name it with --also." in project.printed(status=1)
    assert counts(project.preview("--also", "orders")["large"]) == (2, 0)


def test_a_lake_that_lacks_a_loaded_table_is_pointed_out(shop, tmp_path):
    os.environ["GSS_LAKE"] = str(tmp_path / "elsewhere")
    assert "elsewhere has no t.orders. Check GSS_LAKE." in shop.printed("--also", "orders")
    assert not (tmp_path / "elsewhere").exists()


def test_a_cluster_is_not_asked_to_write_to_this_machine(project):
    pytest.importorskip("pyspark")
    project.blocks["pipelines"]["p"]["engine"] = "spark"
    project.set("orders", source=FROM_SHOP)
    with socket.create_server(("127.0.0.1", 0)) as cluster:
        os.environ["GSS_SPARK_MASTER"] = f"sc://127.0.0.1:{cluster.getsockname()[1]}"
        assert "Give --scratch" in project.preview(status=1)["orders"]["message"]


def test_sql_in_a_file_is_built_when_its_text_changes(shop):
    query = shop.datasets["large"].pop("sql")
    shop.set("large", sql_file="large.sql")
    (shop.folder / "large.sql").write_text(f"{query}\n")
    assert shop.preview() == {}
    (shop.folder / "large.sql").write_text(LARGER)
    assert counts(shop.preview("--no-baseline")["large"]) == (0, 1)


def test_bad_input_is_status_2_with_nothing_on_stdout(project, home):
    project.set("orders", source=FROM_SHOP)
    for options in (["--markdown"], ["--also", "ordres"], ["--param", "x"], ["--scratch", home / "lake" / "tmp"]):
        assert project.printed("--json", *options, status=2) == ""
    project.set("large", sql="SELECT * FROM t.nowhere")
    assert project.printed("--json", status=2) == ""
