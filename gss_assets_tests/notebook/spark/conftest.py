import itertools
import os

import pytest

_numbers = itertools.count()


@pytest.fixture
def table(spark):
    """The name of a table that does not exist yet. ENV is `pro`, so the catalog takes no suffix."""
    os.environ["ENV"] = "pro"
    return f"spark_catalog.default.written_{next(_numbers)}"


@pytest.fixture
def frame(spark):
    """Builds a DataFrame in the JVM, which needs no Python worker: frame("id, name", "1, 'a'", "2, 'b'")."""
    return lambda columns, *rows: spark.sql(f"SELECT * FROM VALUES {', '.join(f'({r})' for r in rows)} t({columns})")


@pytest.fixture
def rows_of(spark):
    return lambda name: sorted(map(tuple, spark.table(name).collect()), key=repr)
