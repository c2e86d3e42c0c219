import pytest

from gss_assets_tests.support.loading import Loader, Source


@pytest.fixture
def loader(spark, tmp_path, monkeypatch):
    """Loads from SQLite on Spark. Set its `engine_name` to change engine."""
    return Loader("spark", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)


@pytest.fixture
def pg_loader(spark, database_url, monkeypatch):
    return Loader("spark", Source(database_url), monkeypatch)


@pytest.fixture
def same_on_both():
    """Loads one contract on each engine, asserts that the tables are equal, and returns the Spark engine's rows."""

    def compare(loader, **contract):
        tables = {}
        for loader.engine_name in ("local", "spark"):
            outcome = loader.run(loader.dataset(f"silver.{loader.engine_name}", **contract))
            table = loader.lake.read(outcome.output)
            table = table.sort_by(table.column_names[0])
            tables[loader.engine_name] = {
                "outcome": (outcome.columns, outcome.counts, outcome.input_fingerprint, outcome.inputs),
                **{name: (repr(table[name].to_pylist())) for name in table.column_names},
            }
        assert tables["spark"] == tables["local"]
        return table.to_pylist()

    return compare
