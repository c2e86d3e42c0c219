"""Users' SQL in another dialect, as DuckDB's."""

from gss_assets.errors import LoadError


def to_duckdb(sql: str, dialect: str) -> str:
    if dialect == "duckdb":
        return sql
    import sqlglot

    try:
        return ";\n".join(
            sqlglot.transpile(sql, read=dialect, write="duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
        )
    except sqlglot.errors.SqlglotError as error:
        raise LoadError(
            f"This {dialect} SQL could not be translated: {str(error).splitlines()[0]} "
            "Correct it, or write it in DuckDB's dialect."
        ) from None
