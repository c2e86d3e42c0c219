"""Row operations that work the same on every backend."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, select, text, true
from sqlalchemy.dialects import postgresql, sqlite

from gss_assets.model.names import NodeKey

Row = dict[str, Any]
# An execution option of an insert, which the Delta backend turns into a MERGE.
IF_ABSENT = "gss_if_absent"


def node_columns(key: NodeKey) -> Row:
    return {"pipeline_name": key.pipeline, "dataset": key.dataset}


def node_of(row: Mapping[Any, Any]) -> NodeKey:
    return NodeKey(row["pipeline_name"], row["dataset"])


def primary_key(table: Table, row: Mapping[str, Any]) -> Row:
    return {column.key: row[column.key] for column in table.primary_key}


def matching(table: Table, values: Mapping[str, Any]) -> ColumnElement[bool]:
    return and_(true(), *(table.c[name] == value for name, value in values.items()))


def stored_column_names(db: Connection, table: Table) -> list[str]:
    """Those that the table has in this database, whose layout may be older or newer than ours."""
    with db.execute(select(text("*")).select_from(table).limit(0)) as empty:
        return list(empty.keys())


def find_rows(db: Connection, table: Table, /, **equal: Any) -> list[Row]:
    """The rows with these values, in key order."""
    names = table.c.keys()
    found = db.execute(select(table).where(matching(table, equal)).order_by(*table.primary_key))
    return [dict(zip(names, row, strict=True)) for row in found]


def find_row(db: Connection, table: Table, /, **equal: Any) -> Row | None:
    return next(iter(find_rows(db, table, **equal)), None)


def update_rows(db: Connection, table: Table, where: Mapping[str, Any], values: Mapping[str, Any]) -> int:
    return db.execute(table.update().where(matching(table, where)).values(**values)).rowcount


def delete_rows(db: Connection, table: Table, /, **equal: Any) -> int:
    return db.execute(table.delete().where(matching(table, equal))).rowcount


def insert_if_absent(db: Connection, table: Table, row: Mapping[str, Any]) -> bool:
    """Whether the row went in. Of rival callers, one gets True."""
    dialect = {"postgresql": postgresql, "sqlite": sqlite}.get(db.dialect.name)
    if dialect is not None:
        statement = dialect.insert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
        return db.execute(statement, dict(row)).rowcount == 1
    if find_row(db, table, **primary_key(table, row)) is not None:
        return False
    return db.execute(table.insert().execution_options(**{IF_ABSENT: True}), dict(row)).rowcount == 1


def upsert(db: Connection, table: Table, row: Mapping[str, Any]) -> None:
    """Insert the row or update the columns it names. An existing row keeps its `created_ts`."""
    key = primary_key(table, row)
    changes = {name: value for name, value in row.items() if name not in key and name != "created_ts"}
    if not insert_if_absent(db, table, row) and changes:
        update_rows(db, table, key, changes)
