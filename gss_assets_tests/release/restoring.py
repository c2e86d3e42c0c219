"""Unpacks the estate that the release wrote."""

import os
import sqlite3
import tarfile
from contextlib import closing

from gss_assets_tests.release import shop
from gss_assets_tests.support.postgres import sql


def restore(home, database_url=None):
    """Fill `home`, and name PostgreSQL as the metadata's place if a database is given. Returns a SQL runner for it."""
    recorded = shop.ESTATE / ("postgresql" if database_url else "sqlite")
    with tarfile.open(recorded / "home.tar.xz") as tar:
        for member in tar:
            path, content = home / member.name, tar.extractfile(member).read()
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".sql":
                _create(path.with_suffix(".db"), content.decode())
            else:
                path.write_bytes(content)
    dump = (recorded / "metadata.sql").read_text(encoding="utf-8")
    if database_url is None:
        _create(home / "metadata.db", dump)
        return lambda statement: sqlite_rows(home / "metadata.db", statement)
    sql(database_url, dump)
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    return lambda statement: sql(database_url, f"SET search_path = metadata; {statement}")


def sqlite_rows(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def _create(path, dump):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA journal_mode=WAL; {dump}")
