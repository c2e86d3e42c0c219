"""An estate that the release wrote, and left in the middle of a crash, goes on loading with every row once."""

import json
import os
import re
import tarfile
import zlib
from collections import Counter
from datetime import date
from decimal import Decimal

import dagster as dg
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from gss_assets_tests.release import shop
from gss_assets_tests.release.restoring import restore
from gss_assets_tests.support.commands import gss

CRASHED = (*shop.RELEASED_AFTER_THE_CRASH, *shop.STILL_LOCKED)
# These have no key and no watermark, so each date's load sets aside again all that it reads.
FULL_LOADS = ("regions", "stock")
# The surrogate keys that the release gives to the versions that begin on day 4.
DAY_4_KEYS = {
    11: "9531d462c5bd38ff67feb7aadbfc7b1f",
    41: "f5023cd54fa4cd99ad85d7a2dc4da1d9",
    43: "26d1ba1a5fae3e2975b43dc4e959bc72",
}


class Estate:
    def __init__(self, home, database_url=None):
        self.home, self.sql = home, restore(home, database_url)
        # What an upgrade asks of the operator; the embedded store needs nothing.
        if database_url:
            gss("init")

    def run(self, day, *options, status=0):
        os.environ |= shop.open_for(day, self.home.parent / "sources")
        return gss("run", "daily", "--snapshot-date", shop.date_of(day), *options, status=status)

    def release_locks(self):
        for lock in as_json("locks", "list"):
            gss("locks", "release", lock["dataset"], "--run-id", lock["run_id"], "--reason", "its process was killed")

    def rows(self, name):
        table = DeltaTable(self.home.joinpath("lake", *name.split(".")))
        return pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()).to_pylist()

    def count(self, name, *columns):
        return Counter(tuple(row[column] for column in columns) for row in self.rows(name))

    def everything(self):
        names = [f"{log.parts[-3]}.{log.parts[-2]}" for log in self.home.glob("lake/*/*/_delta_log")]
        return {name: Counter(frozenset(row.items()) for row in self.rows(name)) for name in names}

    def dagster_runs(self):
        with dg.DagsterInstance.from_config(str(self.home / "dagster")) as instance:
            return [run.status.value for run in reversed(instance.get_runs())]


@pytest.fixture(params=["sqlite", "postgresql"])
def estate(request, home):
    return Estate(home, request.getfixturevalue("database_url") if request.param == "postgresql" else None)


def as_json(*arguments):
    return json.loads(gss(*arguments, "--json").stdout)


def by_dataset(field):
    return {row["dataset"]: row[field] for row in as_json("status")}


def loaded(day, label_of_11):
    """The (id, label) of the sound rows up to that day."""
    rows = {10 * n + k: f"day {n}" for n in range(1, day + 1) for k in (1, 3)}
    return list((rows | {11: f"day {label_of_11}"}).items())


def assert_four_days_are_there_once(estate):
    days = (1, 2, 3, 4)
    for name, label_of_11 in (("regions", 4), ("orders", 4), ("deliveries", 1), ("events", 1)):
        assert estate.count(f"bronze.{name}", "id", "label") == Counter(loaded(4, label_of_11)), name
    assert estate.count("bronze.stock", "id", "label", "SnapshotDate") == Counter(
        (*row, shop.date_of(day)) for day in days for row in loaded(day, day)
    )
    closed = [(11, f"day {n}", shop.date_of(n), shop.date_of(n + 1), False) for n in (1, 2, 3)]
    current = [(key, label, shop.date_of(int(label[-1])), date.max, True) for key, label in loaded(4, 4)]
    versions = estate.count("bronze.customers", "id", "label", "valid_from", "valid_to", "is_current")
    assert versions == Counter(closed + current)

    audited = Counter(
        (row["dataset"], int(re.search(r"\bid=(\d+)", row["row_identifier"])[1]), row["original_value"])
        for row in estate.rows("audit.date_fix")
    )
    times = {(name, n): 5 - n if name in FULL_LOADS else 1 for name in CRASHED for n in days}
    assert audited == {(name, 10 * n + 3, "1753-01-01"): count for (name, n), count in times.items()}
    for name in CRASHED:
        quarantined = estate.count(f"quarantine.bronze_{name}", "id", "quarantine_reason")
        assert quarantined == {(10 * n + 2, "range_amount"): times[name, n] for n in days}, name
        assert set(estate.count(f"bronze.{name}", "amount", "due")) == {(10, date(2025, 6, 30)), (30, None)}, name

    assert as_json("locks", "list") == []
    watermarks = dict(estate.sql("SELECT dataset, last_watermark FROM watermark_state"))
    assert watermarks == {"events": "43", "orders": "2025-03-04T02:05:00"}


def test_it_opens_as_it_was_left(estate):
    statuses = dict.fromkeys(shop.RELEASED_AFTER_THE_CRASH, "FAILED") | dict.fromkeys(shop.STILL_LOCKED, "RUNNING")
    assert by_dataset("status") == statuses | {"prices": "SKIPPED", "price_total": "SKIPPED"}
    locks = [(lock["dataset"], lock["zombie"], lock["dagster_run_status"]) for lock in as_json("locks", "list")]
    assert locks == [(name, True, "STARTED") for name in shop.STILL_LOCKED]
    watermarks = {row["dataset"]: row["last_watermark"] for row in as_json("watermark", "show")}
    assert watermarks == {"events": "23", "orders": "2025-03-02T02:05:00"}
    assert gss("query", "SELECT * FROM gold.price_total", "--csv").stdout.split() == ["currency,total", "ARS,1203.75"]
    assert estate.dagster_runs() == ["SUCCESS", "SUCCESS", "FAILURE", "STARTED"]

    specs = "SELECT dataset, spec_json, updated_ts FROM gss_dataset ORDER BY 1"
    before = estate.sql(specs)
    gss("apply", shop.ESTATE / "contracts")
    assert estate.sql(specs) == before


def test_repeating_the_crashed_day_adds_nothing_and_the_next_day_adds_its_rows(estate):
    before = estate.everything()
    assert len(before) == 15
    assert "gss locks release" in estate.run(3, "--only", "deliveries", status=1).output
    assert [lock["dataset"] for lock in as_json("locks", "list")] == list(shop.STILL_LOCKED)
    estate.release_locks()

    estate.run(3)
    assert estate.everything() == before
    assert by_dataset("watermark")["events"] == "33"
    unchanged = dict.fromkeys(CRASHED, "PROCESS") | {"prices": "SKIP_UNCHANGED", "price_total": "SKIP_UNCHANGED"}
    assert by_dataset("decision") == unchanged

    keys = estate.count("bronze.customers", "id", "valid_from", "surrogate_key")
    estate.run(4)
    assert_four_days_are_there_once(estate)
    assert by_dataset("decision") == unchanged
    keys.update((key, shop.date_of(4), surrogate) for key, surrogate in DAY_4_KEYS.items())
    assert estate.count("bronze.customers", "id", "valid_from", "surrogate_key") == keys
    assert estate.dagster_runs() == ["SUCCESS", "SUCCESS", "FAILURE", "FAILURE", "FAILURE", "SUCCESS", "SUCCESS"]


def test_going_straight_to_the_next_day_finds_the_unconfirmed_commits(home):
    estate = Estate(home)
    estate.release_locks()
    shop.publish_prices(home.parent / "sources", 2, "code;price\n009;0,25\n")
    estate.run(4)
    assert_four_days_are_there_once(estate)
    assert estate.count("bronze.prices", "code") == {("007",): 1, ("008",): 1, ("009",): 1}
    assert estate.rows("gold.price_total") == [{"currency": "ARS", "total": Decimal("1204.00")}]


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_the_recording_says_nothing_of_the_machine_that_made_it(backend):
    with tarfile.open(shop.ESTATE / backend / "home.tar.xz") as tar:
        texts = [tar.extractfile(member).read().decode("latin-1") for member in tar]
    text = "\n".join([*texts, (shop.ESTATE / backend / "metadata.sql").read_text(encoding="utf-8")])
    text += "".join(zlib.decompress(bytes.fromhex(blob)).decode() for blob in re.findall(r"(?i)X'(789c\w+)'", text))
    assert re.findall(r"/(?:tmp|home|Users|root|var|work)/\S*|://\w+:\S+@", text) == []
    assert set(re.findall(r"operator@([\w.-]+)", text)) == {"loader"}
