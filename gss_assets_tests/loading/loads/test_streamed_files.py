import gzip

import pytest

from gss_assets.errors import TransientError
from gss_assets.sources.files import reader
from gss_assets_tests.support.files import aged


def test_a_file_that_changes_during_its_load_commits_nothing(loader, tmp_path, monkeypatch):
    def write(text):
        path.write_bytes(gzip.compress(text))
        aged(path)

    def read_and_change(grid, options):
        write(b"id\n3\n4\n")
        return read_grid(grid, options)

    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    (path := tmp_path / "dev/sales/v1.csv.gz").parent.mkdir(parents=True)
    node, read_grid = loader.dataset(source={"file": "sales"}), reader.read_grid
    write(b"id\n1\n")
    loader.run(node)
    write(b"id\n2\n")
    with monkeypatch.context() as meanwhile, pytest.raises(TransientError, match="changed while"):
        meanwhile.setattr(reader, "read_grid", read_and_change)
        loader.run(node)
    assert loader.column() == [1]
    loader.run(node)
    assert loader.column() == [3, 4]
