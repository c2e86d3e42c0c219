"""`gss query` and `gss maintain`."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from itertools import islice

import click
import pyarrow as pa

from gss_assets.cli.terminal import print_table
from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.query import earlier_version, run_query
from gss_assets.metadata.locks import current_user
from gss_assets.operations.control_tables import control_tables, with_listing
from gss_assets.operations.maintenance import DEFAULT_RETENTION, maintain_lake, named_tables, remove_old_spills
from gss_assets.operations.maintenance.ledger_age import prune_history
from gss_assets.sql.references import duckdb_references
from gss_assets.sql.versions import name_versions
from gss_assets.storage import locate

_SHOWN_ROWS = 1000
# DuckDB's own SHOW TABLES lists only its default schema, which holds none of the lake's.
_SHOW_TABLES = re.compile(r"\s*show\s+tables[\s;]*", re.IGNORECASE)
_TABLE_NAMES = """
    SELECT concat_ws('.', nullif(table_catalog, 'memory'), table_schema, table_name) AS name
    FROM information_schema.tables WHERE table_catalog <> 'temp' ORDER BY name"""


@click.command()
@click.argument("sql")
@click.option("--csv", "as_csv", is_flag=True, help="Print every row as CSV.")
@click.pass_obj
def query(environment: Environment, sql: str, as_csv: bool) -> None:
    """Run SQL, in DuckDB's dialect, over the lake. Snapshot tables show every snapshot.

    `FROM bronze.orders AT (VERSION => 3)` reads an earlier version of a table.
    The control tables are `metadata.task_run` and so on: see `SHOW TABLES FROM metadata`.
    """
    lake = environment.lake
    sql, versions = name_versions(_TABLE_NAMES if _SHOW_TABLES.fullmatch(sql) else with_listing(sql))
    dotted = (parts for parts in duckdb_references(sql).tables if len(parts) > 1 and parts[-2] != "information_schema")
    names = list(dict.fromkeys(map(".".join, dotted)))
    with closing(DuckSession()) as session, control_tables(session, environment, sql, names) as in_lake:
        try:
            tables = (
                earlier_version(lake, *versions[name], called=name) if name in versions else lake.open(name)
                for name in (in_lake if names else lake.tables())
            )
            rows = run_query(session, sql, tables, as_text=True)
            _print_csv(rows) if as_csv else _print_some(rows)
        except TransientError:
            raise
        except LoadError as error:
            raise InputError(str(error)) from error


@click.command()
@click.argument("tables", nargs=-1)
@click.option(
    "--retain-hours",
    type=click.IntRange(min=1, max=100_000),
    default=DEFAULT_RETENTION // timedelta(hours=1),
    show_default=True,
    help="Keep replaced files this long, or as long as the table asks. It must outlast your longest query.",
)
@click.option("--prune-days", type=int, help="Also remove the ledger's history past this age, but for what is needed.")
@click.option("--dry-run", is_flag=True, help="Count what would be removed, and change nothing.")
@click.pass_obj
def maintain(
    environment: Environment, tables: tuple[str, ...], retain_hours: int, prune_days: int | None, dry_run: bool
) -> None:
    """Compact small files and remove old ones, in TABLES or in all that gss wrote. Safe beside running loads."""
    lake = environment.lake
    names, retention = named_tables(lake, tables), timedelta(hours=retain_hours)
    if prune_days is not None:
        click.echo(prune_history(environment.store, prune_days, retention, current_user(), dry_run=dry_run))
    if not dry_run:
        remove_old_spills(retention)
    done = maintain_lake(environment, names, retention, dry_run=dry_run)
    if not done:
        click.echo(f"The lake at {locate(lake.root)} has no tables yet.")
        return
    print_table(
        ["Table", "Files before", "Files after", "Would remove" if dry_run else "Old files removed", "Note"],
        [(each.table, each.files_before, each.files_after, each.removed, each.error or each.note) for each in done],
    )
    if any(each.error for each in done):
        sys.exit(1)


def _texts(rows: pa.RecordBatchReader) -> Iterator[tuple[str | None, ...]]:
    for batch in rows:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _print_csv(rows: pa.RecordBatchReader) -> None:
    sys.stdout.write(",".join(map(_csv_cell, rows.schema.names)) + "\n")
    sys.stdout.writelines(",".join(map(_csv_cell, row)) + "\n" for row in _texts(rows))


def _csv_cell(text: str | None) -> str:
    """Empty text is quoted, which keeps it apart from null."""
    if text is None:
        return ""
    return '"' + text.replace('"', '""') + '"' if not text or any(mark in text for mark in ',"\r\n') else text


def _print_some(rows: pa.RecordBatchReader) -> None:
    shown = list(islice(_texts(rows), _SHOWN_ROWS + 1))
    print_table(rows.schema.names, shown[:_SHOWN_ROWS])
    if len(shown) > _SHOWN_ROWS:
        click.echo(f"Only the first {_SHOWN_ROWS} rows are shown. --csv prints them all.", err=True)
