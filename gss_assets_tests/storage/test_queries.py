from gss_assets_tests.support.awkward_rows import check_merges, check_queries, files_of, fill
from gss_assets_tests.support.loading import Loader, Source


def test_queries_and_merges_agree_with_duckdb_in_memory(container, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_LAKE", f"{container.url}/lake")
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    assert loader.lake.location("bronze.t").startswith(container.url)
    database = fill(loader.lake, files_of(7))
    check_queries(loader.lake, database, 7, 25)
    check_merges(loader, database, "double")
