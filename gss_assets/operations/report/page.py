"""Gathers the report's facts, and writes them as one HTML file that needs nothing else."""

import base64
import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from sqlalchemy import Connection

from gss_assets.environment import Environment
from gss_assets.errors import GssError, InputError
from gss_assets.metadata.history import read_history
from gss_assets.model.clock import now, spell_duration
from gss_assets.model.estate import Estate
from gss_assets.operations.audit import audit
from gss_assets.operations.report import charts, checks, critical_paths, governance, outcomes, recent_loads, side_rows
from gss_assets.operations.report.common_errors import common_errors
from gss_assets.operations.report.period import DEFAULT_DAYS, LONGEST_DAYS, Period
from gss_assets.operations.stored_secrets import without_secrets
from gss_assets.planning.explanations import spell_policy
from gss_assets.settings import current_settings

_MOST_OPENED_TABLES = 100
# By default both group on disk, and PostgreSQL compiles each of these queries, which costs more than it saves.
_FOR_BULK_READS = {
    "postgresql": "SET LOCAL jit = off; SET LOCAL work_mem = '64MB'",
    "sqlite": "PRAGMA cache_size = -16000",
}


@dataclass(frozen=True)
class Headline:
    label: str
    count: int | None
    """None when nothing was looked at, which is not the same as finding nothing."""
    anchor: str


class WrittenReport(NamedTuple):
    headlines: list[Headline]
    gaps: list[str]
    """What could not be read, and why. The page says so too."""


def write_report(
    environment: Environment,
    path: Path,
    days: int = DEFAULT_DAYS,
    *,
    contracts_dir: Path | None = None,
    all_tables: bool = False,
) -> WrittenReport:
    """Write the page for the last `days`, today included. The file is replaced only by a whole page.

    Drift is looked for in the lake's tables when they are few, or with `all_tables`.
    """
    if not 1 <= days <= LONGEST_DAYS:
        raise InputError(f"A report cannot cover {days} days. Give a number from 1 to {LONGEST_DAYS}.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, and would replace {path}. Give a name that ends in .html.")
    period = Period(now(), days, current_settings().timezone)
    with _replacing(path) as write:
        facts = _ledger_facts(environment, period)
        facts |= _outside_facts(environment, period, facts, contracts_dir, all_tables=all_tables)
        headlines = _headlines(facts)
        write(_render(period, facts | {"headlines": headlines}))
    return WrittenReport(headlines, list(facts["gaps"].values()))


def _ledger_facts(environment: Environment, period: Period) -> dict[str, Any]:
    estate = environment.store.estate()
    with environment.store.twin_snapshots() as (db, twin), ThreadPoolExecutor(1) as beside:
        counts = beside.submit(outcomes.task_counts, _for_bulk_reads(twin), period)
        history = read_history(db, estate, estate.nodes)
        _for_bulk_reads(db)
        loads, histories = recent_loads.recent_loads(db, estate), checks.check_histories(db, estate, period)
        deployments = governance.deployments(db, period.since)
        return {
            "estate": estate,
            "newest_task": max(filter(None, (task.moment for task in history.latest.values())), default=None),
            "failing": outcomes.failing_nodes(db, estate, history),
            "late": outcomes.late_nodes(estate, history, period.now),
            "errors": common_errors(db, period),
            "unusual": recent_loads.unusual_loads(loads, period.since),
            "paths": critical_paths.critical_paths(estate, loads),
            "checks": histories,
            "quarantines": side_rows.quarantines(estate, histories),
            "verifications": checks.last_verifications(db, estate),
            "has_owners": any(node.owners for node in estate.nodes.values()),
            "owners": governance.nodes_by_owner(estate),
            "deployments": deployments,
            "last_commit_run": None if deployments else governance.last_commit_run(db),
            "acts": governance.manual_acts(db, period.since),
            "calendar": outcomes.calendar(counts.result(), estate, history),
        }


def _for_bulk_reads(db: Connection) -> Connection:
    db.exec_driver_sql(_FOR_BULK_READS[db.dialect.name])
    return db


def _outside_facts(
    environment: Environment, period: Period, facts: dict[str, Any], contracts_dir: Path | None, *, all_tables: bool
) -> dict[str, Any]:
    """What needs the lake or the contracts. An outage there leaves a gap, since the rest is then needed most."""
    estate: Estate = facts["estate"]
    tables = sum(1 for node in estate.nodes.values() if node.active and node.load)
    with_tables = all_tables or tables <= _MOST_OPENED_TABLES
    readers: dict[str, Callable[[], object]] = {
        "held": lambda: side_rows.rows_held(environment.lake, facts["quarantines"]),
        "fixed_dates": lambda: side_rows.fixed_dates(environment.lake, period),
        "drift": lambda: audit(environment, contracts_dir, with_tables=with_tables),
    }
    found, gaps = dict[str, Any](), dict[str, str]()
    for name, read in readers.items():
        try:
            found[name] = read()
        except GssError as error:
            found[name], gaps[name] = {}, without_secrets(str(error))
    if "drift" in gaps:
        found["drift"] = audit(environment, None, with_tables=False)
    return found | {"gaps": gaps, "unopened_tables": 0 if with_tables else tables, "contracts_dir": contracts_dir}


def _headlines(facts: dict[str, Any]) -> list[Headline]:
    broken = [check.is_broken for check in facts["checks"]]
    differing = [each.result == "differs" for each in facts["verifications"]]
    return [
        Headline("Failing now", len(facts["failing"]), "failing"),
        Headline("Late", len(facts["late"]), "late"),
        Headline("Unusual loads", len(facts["unusual"]), "unusual"),
        Headline("Broken checks", sum(broken) if broken else None, "checks"),
        Headline("Differ from source", sum(differing) if differing else None, "verified"),
        Headline("Drift findings", len(facts["drift"]), "drift"),
        Headline("Manual acts", len(facts["acts"]), "acts"),
    ]


def _render(period: Period, facts: dict[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def local_time(moment: datetime | None) -> str:
        return f"{moment.astimezone(period.zone):%Y-%m-%d %H:%M}" if moment else "no date"

    templates.filters |= {
        "time": local_time,
        "ago": lambda moment: spell_duration(period.now - moment),
        "seconds": _spell_seconds,
        "number": "{:,.0f}".format,
        "masked": lambda text: without_secrets(text or ""),
        "policy": spell_policy,
    }
    script = (files(__package__) / "templates" / "filter.js").read_text(encoding="utf-8")
    templates.globals |= facts | {
        "period": period,
        "chart": partial(charts.columns_chart, period),
        "COLOURS": charts.COLOURS,
        "OUTCOMES": outcomes.OUTCOMES,
        "RESULTS": checks.RESULTS,
        "BROKEN": checks.BROKEN,
        "JUDGED_LOADS": recent_loads.JUDGED_LOADS,
        "EARLIER_LOADS": recent_loads.EARLIER_LOADS,
        "FEWEST_EARLIER_LOADS": recent_loads.FEWEST_EARLIER_LOADS,
        "TIMED_LOADS": critical_paths.TIMED_LOADS,
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return templates.get_template("page.html").render()


def _spell_seconds(seconds: float) -> str:
    """In two units, since durations are here to be compared and added up."""
    whole = round(seconds)
    if whole < 60:
        return spell_duration(timedelta(seconds=seconds))
    count, units = (whole, ("min", "s")) if whole < 3600 else (round(seconds / 60), ("h", "min"))
    return " ".join(f"{part} {unit}" for part, unit in zip(divmod(count, 60), units, strict=True) if part)


@contextmanager
def _replacing(path: Path) -> Iterator[Callable[[str], None]]:
    """Finds out that the folder cannot be written before the work is done, not after."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")

    def write(text: str) -> None:
        with _explained(path):
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
            os.replace(draft, path)

    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    try:
        yield write
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The report cannot be written to {path}: {error.strerror}. Choose another place.") from None
