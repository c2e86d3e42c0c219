"""Every warning of a load shows in `gss run`, `gss status` and `gss why`."""

import os

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import apply_toy, statuses, steer

CHECKED = """
    pipelines: {p: {layer: bronze, engine: local}}
    datasets:
      - pipeline: p
        dataset: a
        target: bronze.a
        sql: SELECT * FROM (VALUES (1, CAST($n AS INTEGER), 'open sesame'), (NULL, 5, 'open sesame')) t(id, n, word)
        policy: {min_interval_minutes: 60}
        checks:
          - {range: {column: n, min: 0}, on_failure: warn}
          - {not_null: id, on_failure: quarantine}
          - {accepted_values: {column: word, values: [x]}, on_failure: warn}
    groups: {all: {targets: [{pipeline: p}]}}
"""


def test_warnings_show_everywhere_until_a_load_is_free_of_them(store, tmp_path):
    os.environ["CAVE_PASSWORD"] = "open sesame"
    apply_yaml(tmp_path / "contracts", CHECKED)
    progress, _, summary = gss("run", "all", "--param", "n=-1").output.partition("a (p) done")
    assert "4 warnings, listed above" in summary
    assert "Warning" not in gss("run", "all").output
    assert statuses("decision") == {"a": "SKIP_FRESH"}
    for text in (progress, summary, gss("status").output, gss("why", "a").output, " ".join(statuses("warnings")["a"])):
        assert all(said in text for said in ("Check range_n: 1 of 2 rows", "Check not_null_id", "quarantine.bronze_a"))
        assert "sesame" not in text
    gss("run", "all", "--param", "n=1", "--force")
    assert "range_n" not in gss("status").output + gss("why", "a").output


def test_a_load_on_a_failed_soft_parent_keeps_that_warning():
    apply_toy({"a": {}, "b": {"after": [{"dataset": "a", "mode": "soft"}]}})
    steer("fail", "a")
    assert "1 warning, listed above" in gss("run", "all", status=1).output
    warnings = statuses("warnings")
    assert warnings["a"] == [] and "Parent a (p) is FAILED" in warnings["b"][0]
