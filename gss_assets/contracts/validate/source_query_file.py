"""What can be told of a source query's file without its database."""

from gss_assets.contracts.parse.problems import Place, ProblemReport
from gss_assets.sql.tokens import STANDARD_TOKENS, TSQL_TOKENS, Syntax, code_tokens, line_at, second_statement


def check_source_query_file(query: str, syntax: Syntax, place: Place, report: ProblemReport) -> None:
    """Report a file that is not one statement. One that was saved from a SQL editor is often a script."""
    code, lines = code_tokens(query, syntax), query.split("\n")
    words = (line_at(query, token.start()) for token in code if token[0].upper() == "GO" and syntax is TSQL_TOKENS)
    if not code:
        report.error(place, "The file holds only comments. Write the query in it.")
    elif batch_end := next((line for line in words if lines[line - 1].strip().upper() == "GO"), None):
        message = "GO is a command of the editor, which the server does not take. Keep only the SELECT statement."
        report.error(place.in_text(batch_end), message)
    elif line := second_statement(query, syntax):
        # What a backslash or an unknown dialect does to quoted text is known only once connected.
        tell = report.warn if syntax is STANDARD_TOKENS or "\\" in query else report.error
        tell(place.in_text(line), "A second statement starts here, and a source is one SELECT. Keep only that.")
