"""Which of SQL Server's failures may pass, and the remedy for those that will not. For its ODBC and JDBC drivers."""

import re

from gss_assets.errors import LoadError
from gss_assets.sources.databases.database import CHECK_THE_LOGIN, Database

_PASSING_NUMBERS = {
    *(601, 1204, 1205, 1222, 3960, 3961),  # another session's locks or changes
    *(701, 8645, 8651, 10928, 10929, 10936, 40501, 49918, 49919, 49920),  # no memory or workers to spare
    *(596, 921, 922, 976, 983, 3948, 4221, 6005, 40143, 40197, 40540, 40613),  # a restart or a failover
}
# Where no number can be had, as at a login, only the English text tells.
_PASSING_TEXT = re.compile(
    r"communication link|unable to establish|serialization failure|tcp provider|TCP/IP|SSL Provider|I/O error"
    r"|connection (reset|refused|is closed|has been closed|is broken)|broken pipe|did not return a complete response"
    r"|\btimeout\b|\btimed? out\b|deadlock|due to data movement|not currently available|service is currently busy"
    r"|error processing your request|limit for the [\w ]+ has been reached|too busy|(too many|not enough) (\w+ )*"
    r"(operations in progress|resources to process)|is being recovered|shutdown is in progress",
    re.IGNORECASE,
)
_REMEDIES = {
    r"certificate verify failed|PKIX path|Failed to validate the server name": (
        "Have this machine trust the certificate's issuer, or name its host with HostNameInCertificate in the URL. "
        "To accept any certificate, add ?TrustServerCertificate=yes"
    ),
    r"Connection string parsing failed|connection string attribute|The property \w+ does not": (
        "Correct or remove that option in the URL of the connection"
    ),
    r"Login failed|Cannot open database|Invalid authorization": CHECK_THE_LOGIN,
    r"Failed to load the driver": "On Debian and Ubuntu it needs the packages libltdl7, libkrb5-3 and libgssapi-krb5-2",
}
_DRIVER_LABELS = re.compile(r"Driver Error: |DDBC Error: |\[(Microsoft|SQL Server|ODBC Driver [\w ]+)\]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")


def explain(database: Database, text: str, number: int | None, *, is_cut_off: bool = False) -> LoadError:
    """The error to raise. `number` is the server's own, which unlike its text is the same in every language."""
    reason = LoadError(_DRIVER_LABELS.sub("", text).rstrip(". ") + (f" (error {number})" if number else ""))
    # A column may be named timeout, and a value that cannot be converted may say anything.
    words = _QUOTED.sub("''", text)
    if number not in _PASSING_NUMBERS:
        for pattern, remedy in _REMEDIES.items():
            if re.search(pattern, words):
                return database.failure(reason, passing=False, remedy=remedy)
    if is_cut_off or number in _PASSING_NUMBERS or _PASSING_TEXT.search(words):
        remedy = "" if is_cut_off or not number else "Wait until the server is less busy"
        return database.failure(reason, passing=True, remedy=remedy)
    return database.failure(reason, passing=False)
