"""The sources of the recorded estate, as they stand on each of its days."""

import os
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

ESTATE = Path(__file__).with_name("estate")
# The release was killed on day 3, after committing each of these and before confirming it.
RELEASED_AFTER_THE_CRASH = ("regions", "stock", "events")
STILL_LOCKED = ("customers", "deliveries", "orders")


def date_of(day):
    return date(2025, 3, day)


def open_for(day, folder):
    """Bring the sources in `folder` to that day. Returns the variables that name them.

    Day N brings rows N1 (sound), N2 (a negative amount, for the quarantine) and N3 (an ancient date, for the date fix).
    Row 11 is relabelled every day. `items` has every row so far, and `arrivals` only the day's own.
    """
    rows = []
    for n in range(1, day + 1):
        rows += [
            (10 * n + 1, f"day {n}", 10, "2025-06-30", f"{date_of(n)} 01:00:00"),
            (10 * n + 2, f"day {n}", -5, "2025-06-30", f"{date_of(n)} 02:00:00"),
            (10 * n + 3, f"day {n}", 30, "1753-01-01", f"{date_of(n)} 02:05:00"),
        ]
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "shop.db")) as db, db:
        for table, content in (("items", rows), ("arrivals", rows[-3:])):
            db.execute(f"DROP TABLE IF EXISTS {table}")
            db.execute(
                f"CREATE TABLE {table} (id INTEGER, label TEXT, amount NUMERIC(10,2), due DATE, changed_at DATETIME)"
            )
            db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", content)
        db.execute(
            "UPDATE items SET label = ?, changed_at = ? WHERE id = 11", (f"day {day}", f"{date_of(day)} 01:00:00")
        )
    publish_prices(folder, 1, "código;nota;code;price\nñ;x;007;1.200,50\nñ;y;008;3,25\n")
    return {"SHOP_URL": f"sqlite:///{folder}/shop.db", "GSS_FILES_ROOT": str(folder), "GSS_FILE_SETTLE_SECONDS": "0"}


def publish_prices(folder, version, text):
    path = folder / "dev" / "shop" / "prices" / f"prices_v{version}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode("cp1252"))
    os.utime(path, (version, version))
