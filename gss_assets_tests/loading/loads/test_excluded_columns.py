import uuid

from sqlalchemy import make_url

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
