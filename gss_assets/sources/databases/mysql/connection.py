"""Reaching MySQL and MariaDB: the URL's options, the session's settings, and which failures may pass."""

import re
import ssl
from datetime import timedelta
from typing import Any

import pymysql
from sqlalchemy import URL
from sqlalchemy.util import asbool

from gss_assets.errors import InputError, LoadError, did_you_mean
from gss_assets.model.clock import now, zone_named
from gss_assets.sources.databases.database import CHECK_THE_LOGIN, Database

TLS_FILES = ("ssl_ca", "ssl_cert", "ssl_key")
_TLS_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
# PyMySQL's own spellings, the strictest first.
_TLS_SWITCHES = {
    "ssl_verify_identity": "verify_identity",
    "ssl_verify_cert": "verify_ca",
    "ssl": "required",
    "ssl_disabled": "disabled",
}
_TLS_IMPLIED_BY_FILE = {"ssl_ca": "verify_ca", "ssl_cert": "required"}
_TIMEOUTS = ("connect_timeout", "read_timeout")
_OPTIONS = ("ssl_mode", *TLS_FILES, "ssl_key_password", *_TLS_SWITCHES, *_TIMEOUTS, "unix_socket", "charset")
SESSION = (
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    # The server's own limits would cut a result short with no error, or hang up while a batch is being written.
    "SET SESSION sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824, sql_auto_is_null = 0,"
    " net_write_timeout = 86400, wait_timeout = 86400 /*M!100202 , max_recursive_iterations = 4294967295 */",
)
_UNKNOWN_ZONE = 1298
_PASSING_NUMBERS = {
    *(2002, 2003, 2006, 2013, 2055, 1152, 1158, 1159, 1160, 1161, 4031),  # the connection
    *(1047, 1053, 1317, 1927, 3169),  # a restart, a node that is not ready, or KILL
    *(1205, 1213, 1412, 1020),  # another session's locks or changes
    *(1021, 1037, 1040, 1041, 1135, 1203, 1226),  # no disk, memory or connections to spare
}
_REMEDIES = {
    (1044, 1045, 1049, 1130, 1698): CHECK_THE_LOGIN,
    (1046,): "Name a database in the URL of the connection, or write the table as database.table",
    (1060,): "Rename one of the two with AS",
    (1142, 1143): "Grant the user SELECT on it, or name the columns that it may read in a `query`",
    (1792,): "A source is opened read-only, so its query may call nothing that writes",
    (1969, 3024): "Raise the server's limit on a statement's time for this user, or read less at once",
    (2026,): "Turn TLS on at the server, or change ssl_mode in the URL of the connection",
    (3159,): "Add ?ssl_mode=required to the URL of the connection",
}
_UNTRUSTED = re.compile(r"certificate verify failed|PKIX path|SSL hostname verification")


def url_options(url: URL) -> dict[str, str]:
    """The URL's options, under one spelling each, and always with an `ssl_mode`."""
    options = {}
    for written, (*_, value) in url.normalized_query.items():
        name = re.sub("^ssl[-_]?(?=.)", "ssl_", written.lower()).replace("-", "_")
        if name not in _OPTIONS:
            hint = did_you_mean(name, _OPTIONS) or f" It takes: {', '.join(_OPTIONS)}."
            raise InputError(f"A mysql URL has no option {written}.{hint}")
        if name in _TIMEOUTS and not re.fullmatch(r"[1-9]\d{0,6}", value):
            raise InputError(f"{name} in a mysql URL must be a whole number of seconds, such as 30.")
        options[name] = value
    try:
        implied = [mode for switch, mode in _TLS_SWITCHES.items() if asbool(options.get(switch))]
    except ValueError:
        raise InputError(f"In a mysql URL, each of {', '.join(_TLS_SWITCHES)} must be true or false.") from None
    implied += [mode for file, mode in _TLS_IMPLIED_BY_FILE.items() if file in options]
    mode = options.get("ssl_mode", max(implied, key=_TLS_MODES.index, default="preferred")).lower().replace("-", "_")
    if mode not in _TLS_MODES:
        raise InputError(f"ssl_mode in a mysql URL must be one of: {', '.join(_TLS_MODES)}.")
    return options | {"ssl_mode": mode}


def connect_to(url: URL, **more: Any) -> "pymysql.Connection[Any]":
    """A read-only session, which holds no lock between its statements."""
    options = url_options(url)
    connection: pymysql.Connection[Any] = pymysql.connect(
        host=url.host,
        port=url.port or 3306,
        user=url.username,
        password=(url.password or "").encode(),  # PyMySQL would make Latin-1 of it
        database=url.database or None,
        unix_socket=options.get("unix_socket"),
        connect_timeout=int(options.get("connect_timeout", 30)),
        read_timeout=int(options.get("read_timeout", 0)) or None,
        charset="utf8mb4",
        autocommit=True,
        program_name="gss-assets",
        ssl=_tls_context(options),
        ssl_disabled=options["ssl_mode"] == "disabled",
        **more,
    )
    for setting in SESSION:
        connection.query(setting)
    return connection


def drop_unread_rows(connection: Any) -> None:
    """Forget the rest of a result, all of which PyMySQL would read before it let go of the connection."""
    if result := getattr(connection, "_result", None):
        result.unbuffered_active = False


def _tls_context(options: dict[str, str]) -> ssl.SSLContext | None:
    mode = options["ssl_mode"]
    if mode in ("disabled", "preferred"):
        return None
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca"))
        if "ssl_cert" in options:
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"), options.get("ssl_key_password", ""))
    except OSError as error:
        named = " or ".join(f"{name}={options[name]}" for name in TLS_FILES if name in options)
        raise InputError(f"{named} in the mysql URL cannot be read: {error}. Name a PEM file.") from None
    # The certificates that the server makes for itself lack extensions that Python 3.13 asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if mode == "required" else ssl.CERT_REQUIRED
    return context


def session_zone(cursor: Any, zone: str) -> tuple[str, bool]:
    """The server's name for the zone, and whether that follows its clock changes. Few servers have zone tables."""
    moments = [(now() - timedelta(days=days)).astimezone(zone_named(zone)) for days in range(0, 731, 7)]
    clocks = ", ".join(f"FROM_UNIXTIME({int(moment.timestamp())})" for moment in moments)
    expected = tuple(moment.replace(tzinfo=None, microsecond=0) for moment in moments)
    offset = moments[0].isoformat()[-6:]
    for name in (offset,) if zone == "UTC" else (zone, "SYSTEM", offset):
        try:
            cursor.execute("SET time_zone = %s", (name,))
        except pymysql.MySQLError as error:
            if error.args[0] != _UNKNOWN_ZONE:
                raise
            continue
        cursor.execute(f"SELECT {clocks}")
        if (agrees := cursor.fetchone() == expected) or name == offset:
            return name, agrees
    return "+00:00", False


def explain(database: Database, text: str, number: int, *, is_cut_off: bool = False) -> LoadError:
    """The error to raise. `number` is the server's or the client's, which is the same in every language."""
    reason = LoadError(text.rstrip(". ") + (f" (error {number})" if number > 0 else ""))
    if (is_cut_off or number == 2003) and _UNTRUSTED.search(text):
        remedy = "Name its issuer's file with ?ssl_ca=FILE, and use the host name that the certificate is for"
        return database.failure(reason, passing=False, remedy=remedy)
    if remedy := next((remedy for numbers, remedy in _REMEDIES.items() if number in numbers), ""):
        return database.failure(reason, passing=False, remedy=remedy)
    return database.failure(reason, passing=is_cut_off or number in _PASSING_NUMBERS)
