import uuid

import pytest
from sqlalchemy import make_url

from gss_assets.errors import LoadError
from gss_assets_tests.support.loading import Loader, Source

MERGE = {"mode": "merge", "keys": ["id"]}

STAFF = (
    "CREATE TABLE t (id int, name text, password text, pass_word text); INSERT INTO t VALUES (1, 'a', 'hunter2', 'x');"
)


def staff(loader, *exclude, **contract):
    return loader.dataset(source={"connection": "db", "table": "t", "exclude": exclude}, **contract)


def test_only_the_named_column_is_left_out(any_loader):
    any_loader.source.run(STAFF)
    any_loader.run(staff(any_loader, "PASSWORD"))
    source = {"connection": "db", "query": "SELECT * FROM t WHERE id = $id", "exclude": ["pass word"]}
    any_loader.run(any_loader.dataset("bronze.q", source=source), id=1)
    assert any_loader.rows() == [(1, "a", "x")]
    assert any_loader.rows("bronze.q") == [(1, "a", "hunter2")]


def test_a_postgresql_user_needs_no_grant_on_it(pg_loader, monkeypatch):
    user = f"reader_{uuid.uuid4().hex}"
    pg_loader.source.run(f"{STAFF} CREATE USER {user} PASSWORD 'reading'; GRANT SELECT (id, name) ON t TO {user}")
    url = make_url(pg_loader.source.url).set(username=user, password="reading")
    monkeypatch.setenv("SOURCE_URL", url.render_as_string(hide_password=False))
    write = {"mode": "merge", "keys": ["id"], "deletes": "hard"}
    node = staff(pg_loader, "password", "pass_word", write=write, watermark={"column": "id", "type": "int"})
    pg_loader.run(node)
    pg_loader.source.run("DELETE FROM t; INSERT INTO t VALUES (2, 'b', 'hunter3', 'y')")
    assert pg_loader.run(node).warnings == ()
    assert pg_loader.rows() == [(2, "b")]
    assert pg_loader.verify(node).status == "equal"


def test_a_slip_in_a_name_loads_nothing(loader):
    loader.source.run(STAFF)
    with pytest.raises(LoadError, match=r"names 'pasword', which the source does not have.* Did you mean 'password'"):
        loader.run(staff(loader, "pasword"))
    assert not loader.lake.exists("bronze.t")
    loader.run(staff(loader))
    with pytest.raises(LoadError, match="names 'pasword'"):
        loader.run(staff(loader, "pasword"))


def test_a_dropped_column_is_a_warning_and_a_renamed_one_an_error(loader):
    loader.source.run(STAFF)
    loader.run(node := staff(loader, "password", "pass_word"))
    loader.source.run("ALTER TABLE t DROP COLUMN pass_word")
    for _ in range(2):
        assert "names 'pass_word', which the source does not have any more" in loader.run(node).warnings[0]
    loader.source.run("ALTER TABLE t RENAME COLUMN password TO secret")
    with pytest.raises(LoadError, match="it has gained secret"):
        loader.run(node, full_refresh=True)
    assert loader.rows() == [(1, "a")]


def test_a_column_that_is_excluded_later_is_reported_and_not_compared(loader):
    loader.source.run(STAFF)
    loader.run(staff(loader, write=MERGE))
    loader.source.run("UPDATE t SET password = 'hunter3'; INSERT INTO t VALUES (2, 'b', 'hunter4', 'y')")
    (warning,) = loader.run(node := staff(loader, "password", write=MERGE)).warnings
    assert warning.startswith("bronze.t still has the column password") and "`gss purge bronze.t`" in warning
    assert loader.rows("bronze.t", "id", "password") == [(1, "hunter2"), (2, None)]
    assert loader.verify(node).status == "equal"


def test_a_value_that_cannot_be_read_does_no_harm(pg_loader):
    pg_loader.source.run(
        "CREATE TABLE t (id int, n numeric(5,2), day date); INSERT INTO t VALUES (1, 'NaN', 'infinity')"
    )
    pg_loader.run(staff(pg_loader, "n", "day"))
    assert pg_loader.rows() == [(1,)]
    with pytest.raises(LoadError, match="every column"):
        pg_loader.run(staff(pg_loader, "id", "n", "day"))


def test_a_mariadb_user_needs_no_grant_on_it(engine_name, mariadb_url, monkeypatch):
    loader, user = Loader(engine_name, Source(mariadb_url), monkeypatch), f"r{uuid.uuid4().hex[:8]}"
    loader.source.run(f"{STAFF} GRANT SELECT (id, name) ON t TO {user}@'127.0.0.1' IDENTIFIED BY 'reading'")
    with pytest.raises(LoadError, match="names 'secret'"):
        loader.run(staff(loader, "secret"))
    url = make_url(mariadb_url).set(username=user, password="reading")
    monkeypatch.setenv("SOURCE_URL", url.render_as_string(hide_password=False))
    with pytest.raises(LoadError, match="Did you mean 'name'"):
        loader.run(staff(loader, "password", "names"))
    write = {"mode": "merge", "keys": ["id"], "deletes": "hard"}
    node = staff(loader, "password", write=write, watermark={"column": "id", "type": "int"})
    assert "'password', which this user is not shown" in loader.run(node).warnings[0]
    assert loader.run(node).warnings == ()
    assert loader.rows() == [(1, "a")]


def test_a_file_s_schema_may_leave_it_out_too(loader, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (folder := tmp_path / "dev/people").mkdir(parents=True)
    (folder / "v1.csv").write_text("id,pin\n1,hunter2\n")
    with pytest.raises(LoadError, match="Did you mean 'pin'"):
        loader.run(loader.dataset(source={"file": "people", "schema": "id int, pin string", "exclude": ["pim"]}))
    outcome = loader.run(loader.dataset(source={"file": "people", "schema": "id int", "exclude": ["pin"]}))
    assert "`schema` already leaves out" in outcome.warnings[-1]
    assert loader.rows() == [(1,)]
