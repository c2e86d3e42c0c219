import os
from datetime import timedelta

from gss_assets import settings
from gss_assets.storage import locate
from gss_assets_tests.support.previews import FROM_SHOP, Project, counts, from_query


def listing(url):
    folder = locate(url)
    return {name: (entry["size"], entry["mtime"]) for name, entry in folder.fs.find(folder.path, detail=True).items()}


def test_a_preview_reads_a_lake_on_object_storage_and_can_keep_its_scratch_lake_there(container, tmp_path):
    os.environ["GSS_LAKE"] = f"{container.url}/lake"
    project = Project(tmp_path)
    project.set("orders", source=FROM_SHOP, write={"mode": "merge", "keys": ["id"]})
    project.set("names", sql="SELECT 'AR' AS country")
    project.set("daily", sql="FROM t.orders JOIN t.names USING (country)", write={"mode": "snapshot"})
    for days in (2, 1):
        project.deploy(settings.today() - timedelta(days=days))
    project.source.run("INSERT INTO orders VALUES (4, 'CL', 1, NULL, 4)")
    project.load("orders")
    project.set("orders", source=from_query("SELECT id, country, 5 AS amount, email, stamp FROM orders WHERE id = 1"))
    before = listing(container.url)
    found = project.preview("--no-baseline", "--scratch", f"{container.url}/scratch")
    assert {name: counts(each) for name, each in found.items()} == {"orders": (1, 1), "daily": (1, 1)}
    assert listing(container.url) == before


def test_an_older_snapshot_that_was_not_downloaded_is_not_taken_for_empty(s3_container, tmp_path):
    os.environ["GSS_LAKE"] = s3_container.url
    project, slices = Project(tmp_path), {"by": "id", "inputs": {"t.orders": "id"}}
    project.set("orders", source=FROM_SHOP, write={"mode": "snapshot"}, checks=[{"unique": "id"}])
    project.set("ids", sql="SELECT id FROM t.orders", incremental=slices)
    project.deploy(settings.today() - timedelta(days=2))
    project.load("orders", settings.today() - timedelta(days=1))
    project.set("orders", source=from_query("SELECT * FROM orders WHERE id < 3"))
    assert counts(project.preview("--no-baseline")["ids"]) == (0, 1)
