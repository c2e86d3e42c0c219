"""What is discovered loads with no edit, and stays equal to its source."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from gss_assets.environment import Environment
from gss_assets.model.load import Connection
from gss_assets.operations.discovery import discover
from gss_assets_tests.support import manual, postgres
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.needs import reference

OVERWRITE = {"mode": "overwrite"}


def merge(*keys):
    return {"mode": "merge", "keys": list(keys), "deletes": "hard"}


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ["SHOP_URL"] = url = f"sqlite:///{tmp_path}/shop.db"
    Source(url).run(manual.blocks("docs/discover.md", "sql")[0] + "INSERT INTO staff VALUES (1, 'Ana', 'hunter2')")
    *_, verified = (gss(*command) for command in manual.commands("docs/discover.md"))
    assert Path("contracts/shop.yml").read_text() == manual.blocks("docs/discover.md", "yaml")[0]
    assert verified.stdout.count("equal") >= 3
    assert Environment.from_settings().lake.read("bronze.shop_staff").to_pylist() == [{"id": 1, "name": "Ana"}]


@pytest.mark.parametrize("server", ["sqlite", "database_url", "mariadb_url"])
def test_chinook(server, discovered, request):
    url = f"sqlite:///{reference('chinook', 'chinook.sqlite')}"
    if server != "sqlite":
        url = copy_database(url, request.getfixturevalue(server))
    db = discovered(url)
    db.discover()
    assert [each["write"]["mode"] for each in db.datasets.values()] == ["merge"] * 11
    assert db.datasets["playlisttrack"]["write"] == merge("PlaylistId", "TrackId")
    db.load_and_verify()
    assert len(db.rows("invoiceline")) == 2240


def copy_database(origin, url):
    tables = sa.MetaData()
    sa.event.listen(tables, "column_reflect", lambda _, __, column: column.update(type=column["type"].as_generic()))
    driven = url.replace("mysql:", "mysql+pymysql:").replace("postgresql:", "postgresql+psycopg2:")
    engines = [sa.create_engine(each, poolclass=sa.NullPool) for each in (origin, driven)]
    with engines[0].connect() as source, engines[1].begin() as copy:
        tables.reflect(source)
        tables.create_all(copy)
        for table in tables.sorted_tables:
            copy.execute(table.insert(), source.execute(table.select()).mappings().all())
    return url


def test_odd_names_load(lite):
    lite.source.run('''
        CREATE TABLE "Order Details" ("Order ID" INT, "no" TEXT, "1e3" REAL, "#" TEXT, PRIMARY KEY ("no", "Order ID"));
        CREATE TABLE order_details (" k," INT PRIMARY KEY, "a b" INT, a_b INT, is_deleted INT, _gss_kind TEXT);
        CREATE TABLE "a.""b""" ("c.d" REAL PRIMARY KEY, "$x" TEXT); CREATE TABLE "Año 顧客" ("番号" BLOB PRIMARY KEY);
        CREATE TABLE "no" (a); CREATE TABLE "1e3" (a); CREATE TABLE "#" (a); CREATE TABLE "two\nlines" (a);
        INSERT INTO "Order Details" VALUES (1, 'a', 1.5, 'x'), (1, 'b', 2, 'y');
        INSERT INTO order_details VALUES (1, 2, 3, 1, 'k'); INSERT INTO "a.""b""" VALUES (0.1, 'x');
        INSERT INTO "Año 顧客" VALUES (x'00ff');
    ''')
    lite.discover()
    tables = {name: each["source"].get("table") for name, each in lite.datasets.items()}
    assert tables == {
        "_": "#",
        "1e3": "1e3",
        "no": "no",
        "two_lines": "two\nlines",
        "año_顧客": "Año 顧客",
        "order_details": None,
        "order_details_2": "Order Details",
        "a__b_": '"a.""b"""',
    }
    assert lite.datasets["order_details_2"]["write"] == merge("no", "Order ID")
    keyed = ("order_details", "order_details_2", "a__b_", "año_顧客")
    lite.load_and_verify(*keyed)
    lite.source.run('UPDATE order_details SET a_b = 4; DELETE FROM "Order Details" WHERE "no" = \'a\'')
    lite.load_and_verify(*keyed[:2])
    assert lite.rows("order_details", "a_b", "a_b_2", "is_deleted", "source_gss_kind") == [(2, 4, 1, "k")]
    assert lite.rows("order_details_2") == [(1, "b", 2.0, "y")]


def test_what_sqlite_lets_a_table_hold(lite):
    lite.source.run("""
        CREATE TABLE null_key (k TEXT PRIMARY KEY); INSERT INTO null_key VALUES (NULL), (NULL);
        CREATE TABLE epoch (id INTEGER PRIMARY KEY, n INT, updated_at DATETIME NOT NULL);
        INSERT INTO epoch VALUES (1, '', 1700000000);
        CREATE TABLE staff (id INTEGER PRIMARY KEY AUTOINCREMENT, picture BLOB, twice INT AS (id * 2));
        INSERT INTO staff (id) VALUES (1);
        CREATE TABLE sessions (token TEXT PRIMARY KEY, who TEXT); INSERT INTO sessions VALUES ('s3', 'Ana');
        CREATE TABLE vault (password TEXT);
        CREATE VIRTUAL TABLE docs USING fts5(title);
        CREATE VIEW broken AS SELECT * FROM gone;
    """)
    warned = lite.discover().stderr
    assert "broken was left out, since it cannot be read (no such table: main.gone)" in warned
    assert "vault was left out, since all of its columns look like secrets" in warned
    modes = {name: each["write"]["mode"] for name, each in lite.datasets.items()}
    assert modes == dict.fromkeys(("docs", "null_key", "sessions"), "overwrite") | {"epoch": "merge", "staff": "merge"}
    lite.load_and_verify()
    assert (lite.rows("epoch"), lite.rows("sessions")) == ([(1, "", 1700000000)], [("Ana",)])
    lite.source.run("UPDATE staff SET picture = x'00ff'")
    lite.load_and_verify("staff")
    assert lite.rows("staff") == [(1, b"\x00\xff", 2)]


def test_a_watermark_only_where_no_row_would_be_lost(lite):
    columns = {
        "plain": "created_at DATETIME NOT NULL, updated_at DATETIME NOT NULL",
        "created": "created_at DATETIME NOT NULL",
        "nullable": "updated_at DATETIME",
        "text": "updated_at TEXT NOT NULL",
        "two": "updated_at DATETIME NOT NULL, modified_at DATETIME NOT NULL",
        "future": "updated_at DATETIME NOT NULL",
    }
    lite.source.run("".join(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {rest});" for name, rest in columns.items()))
    lite.source.run("INSERT INTO future VALUES (1, '9999-12-31'); CREATE TABLE keyless (updated_at DATETIME NOT NULL)")
    lite.discover()
    marks = {name: each["watermark"] for name, each in lite.datasets.items() if "watermark" in each}
    assert marks == {"plain": {"column": "updated_at", "type": "timestamp", "lookback_minutes": 120}}
    for reason in ("may be null", "holds future dates", "and modified_at could each be the one"):
        assert f"# No watermark, since updated_at {reason}." in lite.file.read_text()


def test_postgresql(discovered, database_url):
    db = discovered(database_url)
    db.source.run(r"""
        CREATE TYPE rating AS ENUM ('G'); CREATE DOMAIN stamp AS timestamptz NOT NULL; CREATE SCHEMA "a.b";
        CREATE TABLE film (id uuid PRIMARY KEY, "r r" rating, tags text[], words tsvector, span int4range, place point,
            last_update stamp);
        INSERT INTO film VALUES (gen_random_uuid(), 'G', '{a}', 'a b', '[1,2)', '(1,2)', now());
        COMMENT ON TABLE film IS E'Films: all # of them.\n\n  "Second"'; COMMENT ON COLUMN film."r r" IS 'no';
        COMMENT ON COLUMN film.tags IS 'From postgresql://ana:hunter2@host/db';
        CREATE TABLE "a.b".film ("k%s" float8 PRIMARY KEY, "K%S" int, until date, n numeric);
        INSERT INTO "a.b".film VALUES ('NaN', 1, 'infinity', 'NaN');
        CREATE TABLE payment (id int, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
        CREATE TABLE "a.b".payment_rest PARTITION OF payment DEFAULT; INSERT INTO payment VALUES (1, '2020-01-01');
        CREATE TABLE city (id int PRIMARY KEY); CREATE TABLE capital (state text) INHERITS (city);
        CREATE TABLE city_old () INHERITS (city); INSERT INTO city VALUES (1); INSERT INTO city_old VALUES (1);
        CREATE MATERIALIZED VIEW filled AS SELECT 1 AS a; CREATE MATERIALIZED VIEW unfilled AS SELECT 1 WITH NO DATA;
        CREATE EXTENSION pg_buffercache;
    """)
    assert "public.unfilled was left out" in db.discover().stderr
    assert {name: each["write"] for name, each in db.datasets.items()} == {
        "film": merge("id"),
        "a_b_film": merge("k%s"),
        "payment": merge("id", "day"),
        **dict.fromkeys(("city", "capital", "filled"), OVERWRITE),
    }
    film = db.datasets["film"]
    assert (film["description"], film["watermark"]["column"]) == ('Films: all # of them.\n\n  "Second"', "last_update")
    assert film["columns"] == {"r_r": {"description": "no"}}
    assert postgres.PASSWORD not in db.file.read_text()
    db.load_and_verify()
    db.source.run("""DELETE FROM film; UPDATE "a.b".film SET "K%S" = 2; UPDATE payment SET day = '2021-01-01'""")
    db.load_and_verify("film", "a_b_film", "payment")
    assert (db.rows("a_b_film", "K%S_2", "until", "n"), db.rows("city")) == ([(2, "infinity", "NaN")], [(1,), (1,)])


@pytest.mark.parametrize(
    ("server", "user", "login"),
    [("database_url", "scout", "PASSWORD"), ("mariadb_url", "scout@'127.0.0.1'", "IDENTIFIED BY")],
)
def test_a_user_who_may_read_only_a_part(server, user, login, discovered, request):
    url = request.getfixturevalue(server)
    Source(url).run(f"""
        CREATE TABLE people (id int PRIMARY KEY, name text, salary int); INSERT INTO people VALUES (1, 'Ana', 5);
        CREATE TABLE pairs (a int, b int, PRIMARY KEY (a, b)); INSERT INTO pairs VALUES (1, 1), (1, 2);
        CREATE TABLE closed (id int); CREATE VIEW names AS SELECT name FROM people;
        CREATE USER {user} {login} 'scouting'; GRANT SELECT (id, name) ON people TO {user};
        GRANT SELECT (a) ON pairs TO {user}; GRANT INSERT ON closed TO {user}; GRANT SELECT ON names TO {user};
    """)
    db = discovered(sa.make_url(url).set(username="scout", password="scouting").render_as_string(False))
    assert "closed was left out, since it cannot be read" in db.discover().stderr
    writes = {name: each["write"] for name, each in db.datasets.items()}
    assert writes == {"people": merge("id"), "pairs": OVERWRITE, "names": OVERWRITE}
    db.load_and_verify()
    assert (db.rows("people"), db.rows("pairs")) == ([(1, "Ana")], [(1,), (1,)])


def test_mariadb(discovered, mariadb_url):
    db = discovered(mariadb_url)
    db.source.run("""
        SET sql_mode = '';
        CREATE TABLE `a.b``c%` (id bigint unsigned PRIMARY KEY, place geometry, user_pass text, hidden int INVISIBLE,
            kind enum('a') COMMENT 'Año', touched timestamp NOT NULL DEFAULT now() ON UPDATE now()) COMMENT 'Odd';
        INSERT INTO `a.b``c%` (id, place) VALUES (18446744073709551615, point(1, 2)), (2, NULL);
        CREATE TABLE posts (id int PRIMARY KEY, modified datetime NOT NULL DEFAULT '0000-00-00 00:00:00');
        CREATE TABLE zeros (id int PRIMARY KEY, updated_at datetime NOT NULL); INSERT INTO zeros VALUES (1, 0);
        CREATE TABLE zero_key (day date PRIMARY KEY); INSERT INTO zero_key VALUES (0);
        CREATE TABLE versioned (id int PRIMARY KEY) WITH SYSTEM VERSIONING; CREATE SEQUENCE numbers;
    """)
    db.discover()
    assert set(db.datasets) == {"a_b_c_", "posts", "zeros", "zero_key", "versioned"}
    assert [(name, each["watermark"]["column"]) for name, each in db.datasets.items() if "watermark" in each] == [
        ("a_b_c_", "touched")
    ]
    odd = db.datasets["a_b_c_"]
    assert (odd["description"], odd["columns"]) == ("Odd", {"kind": {"description": "Año"}})
    db.load_and_verify("a_b_c_", "zeros", "zero_key")
    db.source.run("UPDATE `a.b``c%` SET kind = 'a' WHERE id = 2; DELETE FROM `a.b``c%` WHERE id > 2")
    db.load_and_verify("a_b_c_")
    assert db.rows("a_b_c_", "id", "kind") == [(2, "a")]


def test_a_dropped_column_is_not_read_as_its_own_name(lite, tmp_path):
    lite.source.run("CREATE TABLE t (_gss_x INT, dropped TEXT); INSERT INTO t VALUES (1, 'a')")
    lite.discover()
    lite.source.run("ALTER TABLE t DROP COLUMN dropped")
    with closing(sqlite3.connect(tmp_path / "source.db")) as db, pytest.raises(sqlite3.Error, match="no such column"):
        db.execute(lite.datasets["t"]["source"]["query"])


def test_the_inspector_alone_serves_any_other_dialect(discovered, database_url, monkeypatch):
    Source(database_url).run("""
        CREATE TABLE "a%:b" (id int PRIMARY KEY, pwd text, updated_at timestamp NOT NULL);
        COMMENT ON TABLE "a%:b" IS 'Odd'; INSERT INTO "a%:b" VALUES (1, 'x', '2020-01-01');
        CREATE TABLE ahead (id int PRIMARY KEY, updated_at timestamp NOT NULL);
        INSERT INTO ahead VALUES (1, '2999-01-01'); CREATE VIEW v AS SELECT 1 AS a;
    """)
    db = discovered(database_url.replace("postgresql:", "postgresql+psycopg:"))
    db.source.type = "sqlalchemy"
    monkeypatch.setattr(discover, "connection_for", lambda name: Connection(type="sqlalchemy", url_env=name))
    db.discover()
    found = {name: (each["write"], "watermark" in each, each.get("description")) for name, each in db.datasets.items()}
    assert found == {
        "a__b": (merge("id"), True, "Odd"),
        "ahead": (merge("id"), False, None),
        "v": (OVERWRITE, False, None),
    }
    db.load_and_verify("a__b")
    assert Environment.from_settings().lake.read("bronze.db_a__b").column_names == ["id", "updated_at"]


def test_a_url_of_another_database_goes_to_sqlalchemy(discovered):
    assert "SQLAlchemy has no dialect nosuch" in discovered("nosuch://127.0.0.1/db").discover(status=2).stderr


def test_sql_server_explains_a_refused_login(discovered, sqlserver):
    refused = discovered(sqlserver.url(password="mistaken")).discover(status=1).stderr
    assert "Check the user, the password and the database" in refused
    assert "Correct or remove that option" in discovered(sqlserver.url("Bogus=1")).discover(status=1).stderr
