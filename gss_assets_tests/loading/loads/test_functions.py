import sys
import textwrap
from decimal import Decimal

import pytest

from gss_assets.errors import LoadError
from gss_assets_tests.support.loading import DAY


@pytest.fixture
def run_function(loader, tmp_path, monkeypatch):
    loader.source.run(
        "CREATE TABLE t (id INTEGER, amount NUMERIC(8,2)); INSERT INTO t VALUES (9007199254740993, 1.5), (NULL, 2)"
    )
    loader.run(loader.dataset())
    monkeypatch.syspath_prepend(tmp_path)

    def run(code, **parameters):
        (tmp_path / "user_steps.py").write_text(textwrap.dedent(code))
        return loader.run(loader.dataset("silver.t", python="user_steps:step", inputs=["bronze.t"]), **parameters)

    yield run
    sys.modules.pop("user_steps", None)


def test_a_function_gets_arrow_and_the_runs_context(loader, run_function):
    code = """
        import pyarrow as pa
        def step(context, rows: pa.Table):
            return pa.table({"n": [rows.num_rows], "day": [context.snapshot_date], "p": [context.parameters["p"]]})
    """
    assert run_function(code, p="x").inputs == ("bronze.t",)
    assert loader.rows("silver.t") == [(2, DAY, "x")]


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_a_pandas_annotation_gets_a_frame_with_exact_values(loader, run_function, future):
    run_function(f"""
        {future}
        from pandas import DataFrame
        def step(rows: DataFrame):
            return rows.dropna().groupby("id").sum()
    """)
    assert loader.rows("silver.t", "id", "amount") == [(9007199254740993, Decimal("1.50"))]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def step(rows):\n    return 1 / 0", r"ZeroDivisionError \(user_steps.py, line 2\)"),
        ("def step(rows): pass", "NoneType is not a table"),
        ("def step(): pass", "must take its 1 `inputs`"),
        ("def steps(rows): pass", "Did you mean 'steps'"),
        ("import not_installed", "Could not import user_steps"),
    ],
)
def test_a_faulty_function_is_explained(run_function, code, message):
    with pytest.raises(LoadError, match=message):
        run_function(code)
