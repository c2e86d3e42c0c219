"""Generates a small insurer's source database and budget workbook."""

import random
import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta
from pathlib import Path

from openpyxl import Workbook
from upath import UPath

_PRODUCTS = {"001": "Motor", "002": "Home", "003": "Life", "010": "Crops"}
_POLICIES = 400
_NEVER = "1753-01-01"
_TABLES = """
CREATE TABLE products (product_code TEXT PRIMARY KEY, name TEXT);
CREATE TABLE policies (policy_id INTEGER PRIMARY KEY, product_code TEXT, premium NUMERIC(12,2), cancelled_on DATE);
CREATE TABLE claims (
    claim_id INTEGER PRIMARY KEY, policy_id INTEGER, amount NUMERIC(12,2), status TEXT, modified_at DATETIME
);
"""


def trade(database: Path, day: date) -> None:
    """One business day: claims are filed and open ones settled. The first also writes the book of policies."""
    is_first = not database.exists()
    chance = random.Random(0 if is_first else day.toordinal())
    with closing(sqlite3.connect(database)) as db, db:
        if is_first:
            db.executescript(_TABLES)
            db.executemany("INSERT INTO products VALUES (?, ?)", _PRODUCTS.items())
            policies = [_policy(chance, day) for _ in range(_POLICIES)]
            db.executemany("INSERT INTO policies VALUES (NULL, ?, ?, ?)", policies)
        (latest,) = db.execute("SELECT max(modified_at) FROM claims").fetchone()
        opening = max(datetime.combine(day, time(8)), datetime.fromisoformat(latest or "2000-01-01"))
        stamps = (str(opening + timedelta(minutes=minutes)) for minutes in range(1, 1000))
        for (claim_id,) in db.execute("SELECT claim_id FROM claims WHERE status = 'open' LIMIT 12").fetchall():
            settled = chance.choice(("paid", "paid", "rejected")), next(stamps), claim_id
            db.execute("UPDATE claims SET status = ?, modified_at = ? WHERE claim_id = ?", settled)
        for _ in range(180 if is_first else 25):
            claim = chance.randint(1, _POLICIES), _money(chance, 100, 2000), next(stamps)
            db.execute("INSERT INTO claims VALUES (NULL, ?, ?, 'open', ?)", claim)


def withdraw_claim(database: Path) -> None:
    """A deleted row has no `modified_at` by which a load could notice it."""
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("DELETE FROM claims WHERE claim_id = (SELECT min(claim_id) FROM claims WHERE status = 'open')")


def write_budget(folder: UPath) -> None:
    """As a person would type it: a title, Argentine numbers and dates, and codes that are text."""
    book = Workbook()
    sheet = book.active
    sheet.append(["Claims budget"])
    sheet.append([])
    sheet.append(["Product code", "Claims budget", "Approved on"])
    for code, budget in zip(_PRODUCTS, ("55.000,00", "48.500,50", "52.000,00", "45.250,75"), strict=True):
        sheet.append([code, budget, "03/04/2026"])
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "budget_v1.xlsx").open("wb") as file:
        book.save(file)


def _policy(chance: random.Random, day: date) -> tuple[str, str, str]:
    cancelled = str(day - timedelta(days=chance.randint(1, 90))) if chance.random() < 0.08 else _NEVER
    return chance.choice(list(_PRODUCTS)), _money(chance, 300, 1500), cancelled


def _money(chance: random.Random, low: int, high: int) -> str:
    return f"{chance.randint(low, high)}.{chance.randint(0, 99):02}"
