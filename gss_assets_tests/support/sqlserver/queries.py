"""Runs the few forms of SELECT that are sent to a source, on tables in memory. Any other form is an error."""

import operator
import re
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from gss_assets_tests.support.sqlserver.types import ServerError, SqlType

_COMPARISONS = {exp.EQ: operator.eq, exp.NEQ: operator.ne, exp.LT: operator.lt, exp.LTE: operator.le}
_COMPARISONS |= {exp.GT: operator.gt, exp.GTE: operator.ge}
_AGGREGATES = {exp.Min: min, exp.Max: max}
_BIT, _INT, _TEXT, _BINARY = map(SqlType.of, ("bit", "int", "nvarchar(max)", "varbinary(8)"))


@dataclass
class Table:
    columns: list[tuple[str, SqlType]]
    rows: list[tuple]

    @classmethod
    def of(cls, declared, rows=()):
        """`declared` is as in CREATE TABLE. Dates, times, decimals and GUIDs are given as text."""
        pairs = (each.split(" ", 1) for each in re.split(r",\s+", declared.strip()))
        table = cls([(name, SqlType.of(kind)) for name, kind in pairs], [])
        table.insert(*rows)
        return table

    def insert(self, *rows):
        kinds = [kind for _, kind in self.columns]
        self.rows += [tuple(kind.take(value) for kind, value in zip(kinds, row, strict=True)) for row in rows]


@dataclass
class Query:
    tables: dict[str, Table]
    parameters: dict[str, tuple]
    day_first: bool
    oldest_open_rowversion: bytes

    def run(self, statement):
        try:
            return self._select(sqlglot.parse_one(statement, read="tsql"), self.tables, is_outermost=True)
        except sqlglot.ParseError:
            raise ServerError(102, "Incorrect syntax.") from None

    def _select(self, select, tables, is_outermost=False):
        given = select.args
        if not is_outermost and (
            select.ctes or given.get("options") or (given.get("order") and not given.get("limit"))
        ):
            raise ServerError(156, "Incorrect syntax: a derived table holds WITH, OPTION or ORDER BY.")
        for named in select.ctes:
            tables = tables | {named.alias: self._select(named.this, tables)}
        origin = given["from_"].this if given.get("from_") else None
        if origin is None:
            source = Table([], [()])
        elif isinstance(origin, exp.Subquery):
            source = self._select(origin.this, tables)
        elif (source := tables.get(origin.name)) is None:
            raise ServerError(208, f"Invalid object name '{origin.name}'.")
        if where := given.get("where"):
            _, kept = self._column(where.this, source)
            source = Table(source.columns, [row for row, keep in zip(source.rows, kept, strict=True) if keep])
        if not select.is_star:
            kinds, values = zip(*(self._column(each.unalias(), source) for each in select.selects), strict=True)
            names = [each.alias_or_name for each in select.selects]
            source = Table(list(zip(names, kinds, strict=True)), list(zip(*values, strict=True)))
        top = given.get("limit")
        return Table(source.columns, source.rows[: int(top.expression.name) if top else None])

    def _column(self, node, table):
        """The expression's type, and its value in each row."""
        match node:
            case exp.Paren() | exp.Collate():
                return self._column(node.this, table)
            case exp.Column():
                names = [name for name, _ in table.columns]
                if node.name not in names:
                    raise ServerError(207, f"Invalid column name '{node.name}'.")
                at = names.index(node.name)
                return table.columns[at][1], [row[at] for row in table.rows]
            case exp.Count():
                return _INT, [len(table.rows)]
            case exp.Min() | exp.Max():
                kind, values = self._column(node.this, table)
                if kind == _BIT:
                    raise ServerError(8117, "Operand data type bit is invalid for this operator.")
                return kind, [_AGGREGATES[type(node)]((each for each in values if each is not None), default=None)]
            case exp.Cast() | exp.Convert():
                inner, declared = (node.this, node.to) if isinstance(node, exp.Cast) else (node.expression, node.this)
                (kind, values), target = self._column(inner, table), SqlType.of(declared.sql("tsql"))
                convert = kind.spell if target.is_text else int
                return target, [None if each is None else convert(each) for each in values]
            case exp.Is():
                return _BIT, [each is None for each in self._column(node.this, table)[1]]
            case exp.Not(this=exp.Is() as is_null):
                return _BIT, [not each for each in self._column(is_null, table)[1]]
            case exp.And() | exp.Or():
                sides = zip(self._column(node.left, table)[1], self._column(node.right, table)[1], strict=True)
                return _BIT, list(map(all if isinstance(node, exp.And) else any, sides))
            case _ if compare := _COMPARISONS.get(type(node)):
                (kind, left), (_, right) = self._column(node.left, table), self._column(node.right, table)
                pairs = zip(left, (kind.take(each, self.day_first) for each in right), strict=True)
                return _BIT, [None not in pair and compare(*pair) for pair in pairs]
        kind, value = self._constant(node)
        return kind, [value] * len(table.rows)

    def _constant(self, node):
        match node:
            case exp.Parameter():
                return self.parameters[node.find(exp.Var).name]
            case exp.HexString():
                return _BINARY, bytes.fromhex(node.name)
            case exp.Anonymous(name="MIN_ACTIVE_ROWVERSION"):
                return _BINARY, self.oldest_open_rowversion
            case _ if node.is_string or isinstance(node, exp.National):
                return _TEXT, node.name
            case _ if node.is_number:
                return _INT, node.to_py()
        raise ServerError(50000, f"The stand-in cannot run {node.sql('tsql')}.")
