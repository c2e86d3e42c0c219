"""A bookshop's bronze, silver and gold tables, small enough to add up by eye."""

import os
import sqlite3
from contextlib import closing

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml

CONTRACT = """
template_version: "1.1"
connections:
  books: {type: sqlite, url_env: BOOKS_URL}
pipelines:
  bronze/books: {layer: bronze, engine: local}
  silver/sales: {layer: silver, engine: local}
  gold/takings: {layer: gold, engine: local}
datasets:
  - pipeline: bronze/books
    dataset: books.main.Receipt
    source: {connection: books, table: Receipt}
    target: bronze.receipt
    write: {mode: merge, keys: [Number]}
  - pipeline: bronze/books
    dataset: books.main.Item
    source: {connection: books, table: Item}
    watermark: {column: Serial, type: long}
    target: bronze.item
    write: {mode: append}
  - pipeline: bronze/books
    dataset: books.main.Reader
    source: {connection: books, table: Reader}
    target: bronze.reader
    write: {mode: snapshot}
  - pipeline: bronze/books
    dataset: books.main.Shelf
    source: {connection: books, table: Shelf}
    target: bronze.shelf
    policy: {min_interval_minutes: 4320}
  - pipeline: silver/sales
    dataset: sales
    target: silver.sales
    sql: |
      SELECT i.Serial AS serial, d.Town AS town, i.Shelf AS shelf, i.Price * i.Copies AS amount
      FROM bronze.item i JOIN bronze.receipt r ON r.Number = i.Receipt JOIN bronze.reader d ON d.Card = r.Card
  - pipeline: gold/takings
    dataset: by_town
    target: gold.by_town
    sql: SELECT town, sum(amount) AS takings FROM silver.sales GROUP BY town
  - pipeline: gold/takings
    dataset: by_subject
    target: gold.by_subject
    sql: |
      SELECT f.Subject AS subject, sum(s.amount) AS takings
      FROM silver.sales s JOIN bronze.shelf f ON f.Code = s.shelf GROUP BY f.Subject
    depends_on:
      - {pipeline: bronze/books, dataset: books.main.Shelf, mode: soft, freshness_hours: 96}
groups:
  closing:
    targets: [{pipeline: gold/takings}]
"""
_SOURCE = """
CREATE TABLE Shelf (Code TEXT, Subject TEXT);
CREATE TABLE Reader (Card INTEGER, Town TEXT);
CREATE TABLE Receipt (Number INTEGER, Card INTEGER);
CREATE TABLE Item (Serial INTEGER, Receipt INTEGER, Shelf TEXT, Price NUMERIC(8,2), Copies INTEGER);
INSERT INTO Shelf VALUES ('01', 'Poetry'), ('02', 'Maps');
INSERT INTO Reader VALUES (1, 'Añatuya'), (2, 'Tandil');
INSERT INTO Receipt VALUES (1, 1), (2, 2), (3, 1);
INSERT INTO Item VALUES (1, 1, '01', 10.10, 3), (2, 1, '02', 0.20, 1), (3, 2, '01', 7.05, 2), (4, 3, '02', 40.00, 1);
"""


def open_bookshop(folder):
    """Create the source and apply the contract. Returns the source's path."""
    with closing(sqlite3.connect(folder / "books.sqlite")) as db:
        db.executescript(_SOURCE)
    os.environ["BOOKS_URL"] = f"sqlite:///{folder}/books.sqlite"
    apply_yaml(folder / "contracts", CONTRACT)
    return folder / "books.sqlite"


def assert_gold_is_exact():
    printed = [
        gss("query", f"SELECT * FROM gold.{name} ORDER BY 1", "--csv").stdout for name in ("by_town", "by_subject")
    ]
    assert printed == ["town,takings\nAñatuya,70.50\nTandil,14.10\n", "subject,takings\nMaps,40.20\nPoetry,44.40\n"]
