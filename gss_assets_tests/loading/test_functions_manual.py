"""The examples of docs/functions.md, run as they stand."""

import sys
from datetime import datetime
from decimal import Decimal
from urllib.parse import urlencode

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import DAY, Loader, Source
from gss_assets_tests.support.manual import blocks, commands
from gss_assets_tests.support.stand_in import Reply, StandIn

PAGE = "docs/functions.md"


class Helpdesk(StandIn):
    """Gives two tickets a page."""

    def __init__(self):
        super().__init__()
        self.tickets = {}

    def save(self, number, hour, cost):
        self.tickets[number] = {"id": number, "updated_at": f"2026-03-01T{hour:02}:00:00Z", "cost": cost}

    def handle(self, request):
        if not self.is_authorised(request):
            return Reply(401)
        since = datetime.fromisoformat(request.query.get("updated_since", "2000-01-01T00:00Z"))
        found = [each for each in self.tickets.values() if datetime.fromisoformat(each["updated_at"]) >= since]
        end = int(request.query.get("offset", 0)) + 2
        following = f"{self.origin}/tickets?{urlencode(request.query | {'offset': end})}" if end < len(found) else None
        return Reply(200, {"results": found[end - 2 : end], "next": following})


def test_the_rest_source_loads_only_what_has_changed(tmp_path, monkeypatch):
    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts/helpdesk.yml").write_text(blocks(PAGE, "yaml")[0])
    (tmp_path / "helpdesk.py").write_text(blocks(PAGE, "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    gss("apply", tmp_path / "contracts")
    run, verify = commands(PAGE)
    with Helpdesk() as api:
        monkeypatch.setenv("HELPDESK_URL", api.origin)
        monkeypatch.setenv("HELPDESK_TOKEN", api.accept("a-token"))
        for number in range(1, 6):
            api.save(number, number, 19.99)
        gss(*run)
        api.save(1, 6, 19.995)
        api.save(6, 7, 20)
        gss(*run)
        asked = [request.query.get("updated_since") for request in api.requests]
        assert "equal" in gss(*verify).stdout
    sys.modules.pop("helpdesk")
    assert asked == [None] * 3 + ["2026-03-01T04:50:00+00:00"] * 2
    costs = Environment.from_settings().lake.read("bronze.tickets").sort_by("id")["cost"].to_pylist()
    assert costs == [Decimal("19.995"), *[Decimal("19.99")] * 4, 20]


def test_the_function_of_a_table_runs(tmp_path, monkeypatch):
    (tmp_path / "table_steps.py").write_text(blocks(PAGE, "python")[1])
    monkeypatch.syspath_prepend(tmp_path)
    loader = Loader("local", Source("sqlite://"), monkeypatch)
    write_table(loader.lake, pa.table({"id": [1, 2], "amount": [150, 5]}), "bronze.orders", WriteSpec(), DAY)
    loader.run(loader.dataset(python="table_steps:large_orders", inputs=["bronze.orders"]))
    assert loader.column() == [1]
