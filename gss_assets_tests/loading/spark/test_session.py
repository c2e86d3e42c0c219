import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from xml.etree import ElementTree

import pytest

from gss_assets.errors import InputError
from gss_assets.loading.backends.spark.jars import FetchedJars
from gss_assets.loading.backends.spark.session import active_session, session_settings
from gss_assets.redaction import redact
from gss_assets_tests.support.estates import apply_yaml

MIXED = """
    template_version: "1.1"
    pipelines: {here: {layer: silver, engine: local}, big: {layer: gold, engine: spark}}
    datasets:
      - {pipeline: here, dataset: one, target: silver.one, sql: SELECT 1 AS n}
      - {pipeline: big, dataset: two, target: gold.two, sql: SELECT n FROM silver.one}
    groups: {all: {targets: [{pipeline: big, dataset: two}]}}
"""


def run_apart(tmp_path, *arguments, prelude="", **variables):
    """In a process that has no session yet."""
    apply_yaml(tmp_path / "contracts", MIXED)
    command = [sys.executable, "-c", f"{prelude}\nfrom gss_assets.cli import main\nmain()", "run", "all", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_every_thread_finds_the_same_session(spark):
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: active_session(), range(3))) == {spark}


def test_jars_are_asked_of_one_repository():
    resolvers = ElementTree.parse(session_settings()["spark.jars.ivySettings"]).find("resolvers")
    assert [(each.tag, each.get("root")) for each in resolvers] == [("ibiblio", None)]


def test_local_jars_leave_nothing_to_fetch(tmp_path):
    os.environ["GSS_SPARK_JARS"] = str(tmp_path)
    with pytest.raises(InputError, match=r"GSS_SPARK_JARS.*neither a jar nor"):
        session_settings()
    (tmp_path / "delta.jar").touch()
    chosen = session_settings()
    assert (chosen["spark.jars"], "spark.jars.packages" in chosen) == (str(tmp_path / "delta.jar"), False)


def test_fetched_jars_are_not_looked_up_again_while_they_are_there_and_the_site_asks_for_no_others(tmp_path, home):
    pytest.importorskip("pyspark")
    for name in ("PYSPARK_SUBMIT_ARGS", "SPARK_CONF_DIR", "SPARK_HOME"):
        os.environ.pop(name, None)
    home.mkdir(exist_ok=True)
    (jar := tmp_path / "a b.jar").touch()

    def jar_settings(**overrides):
        settings = FetchedJars(session_settings(overrides)).settings()
        return {name: value for name, value in settings.items() if name.startswith("spark.jars")}

    by_ivy = jar_settings()
    FetchedJars(session_settings()).remember(jar.as_uri())
    assert jar_settings() == {"spark.jars": jar.as_uri()} != by_ivy
    assert jar_settings(**{"spark.jars": "own.jar"}) == by_ivy | {"spark.jars": "own.jar"}
    for name, value in (("SPARK_CONF_DIR", str(tmp_path)), ("GSS_LAKE", "s3://lake/main")):
        with mock.patch.dict(os.environ, {name: value}):
            assert "delta-spark" in jar_settings()["spark.jars.packages"]
    jar.unlink()
    assert jar_settings() == by_ivy
    (home / "spark-jars.json").write_text('{"asked"')
    assert jar_settings() == by_ivy


def test_a_sites_settings_win_and_its_packages_are_added():
    os.environ["GSS_SPARK_MASTER"] = "spark://127.0.0.1:7077"
    os.environ["GSS_LAKE"] = "s3://lake/main"
    os.environ["GSS_SPARK_CONF"] = json.dumps({"spark.ui.enabled": True, "spark.jars.packages": "a:b:1", "x.y": 1})
    chosen = session_settings({"x": {"y": 2}})
    assert [chosen[name] for name in ("spark.master", "spark.ui.enabled", "x.y")] == [
        "spark://127.0.0.1:7077",
        "true",
        "2",
    ]
    assert all(part in chosen["spark.jars.packages"] for part in ("delta-spark", "hadoop-aws", ",a:b:1"))
    assert "spark.driver.host" not in chosen


def test_small_pages_go_only_with_the_default_memory():
    assert session_settings()["spark.buffer.pageSize"] == "4m"
    assert "spark.buffer.pageSize" not in session_settings({"spark.driver.memory": "200g"})


def test_a_connect_url_needs_no_jars_and_its_token_is_masked():
    os.environ["GSS_SPARK_MASTER"] = url = "sc://127.0.0.1:15002/;token=connect-t0ken"
    assert session_settings() == {"spark.remote": url}
    assert "t0ken" not in redact(url)


@pytest.mark.parametrize("text", ["a=b", "[1]"])
def test_settings_that_are_not_an_object_are_refused(text):
    os.environ["GSS_SPARK_CONF"] = text
    with pytest.raises(InputError, match="GSS_SPARK_CONF must be a JSON object"):
        session_settings()


def test_without_the_extra_only_spark_nodes_fail(tmp_path, home):
    status, output = run_apart(tmp_path, prelude="import sys; sys.modules.update(pyspark=None, dagster_pyspark=None)")
    assert (status, "pip install 'gss-assets[spark]'" in output) == (1, True)
    assert (home / "lake/silver/one").is_dir()


def test_java_is_looked_for_only_when_a_spark_node_runs(tmp_path):
    pytest.importorskip("pyspark")
    assert run_apart(tmp_path, "--only", "one", JAVA_HOME=str(tmp_path))[0] == 0
    status, output = run_apart(tmp_path, JAVA_HOME=str(tmp_path))
    assert (status, "Spark needs Java 17" in output) == (1, True)


def test_a_jvm_that_ends_as_it_starts_points_to_java_and_the_jars(tmp_path):
    pytest.importorskip("pyspark")
    broken = json.dumps({"spark.driver.memory": "1k"})
    status, output = run_apart(tmp_path, GSS_SPARK_CONF=broken)
    assert (status, "Java 17 or later" in output, "GSS_SPARK_JARS" in output) == (1, True, True)
