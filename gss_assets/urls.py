"""Refuses a URL whose secret a parser would take for a host, a path or an option, and so print or look up.

A refusal names where the URL came from, and quotes no part of it. What passes has its secrets remembered for redaction.
"""

import re
from contextlib import suppress
from urllib.parse import unquote

from gss_assets.errors import InputError
from gss_assets.redaction import remember_secret

_SCHEME = re.compile(r"([\w+]+)://(.*)", re.DOTALL)
# The two parsers disagree about which characters may be left unescaped in a user name and a password.
_SQLALCHEMY_LOGIN = re.compile(r"([^:/]*)(?::([^@]*))?@")
_LIBPQ_LOGIN = re.compile(r"([^:/@]*)(?::([^@/]*))?@")
_HOST_AND_PORT = re.compile(r"(\[[^\]@]*\]|[^:@;=&#]*)(:\d*)?")
_SECRET_NAME = r"(?:password|passwd|pwd|secret|token|signature|credential|\bsig|(?:api|account|access|secret)[_-]?key)"
_SECRET_OPTION = re.compile(rf"(?i){_SECRET_NAME}$|^odbc_connect$")
_SECRET_INSIDE = re.compile(rf"(?i){_SECRET_NAME}\s*=|://[^/]*:.*@", re.DOTALL)
_LOGIN_IN_LOCATION = re.compile(r"(?is)(?!file:)([\w+.-]+://[^/]*:.*|[\w+.-]{2,}:(?!//).*|s3a?://[^/]*)@")
_OPTION_IN_LOCATION = re.compile(rf"(?i)[?&;#][\w-]*{_SECRET_NAME}\s*=|^\w*key=|://.*\?[\w-]+=")
# The options of libpq and of the other drivers, without their underscores and spaces.
_KNOWN_OPTION = re.compile(
    r"(?i)host(addr|nameincertificate)?|port|dbname|database|user|uid|password|passfile|pwd|options|service|replication"
    r"|(ssl|gss|krb|oauth|scram|keepalive|keystore|connectretry|connection)\w*|(connect|tcpuser|login)?timeout"
    r"|(fallback)?applicationname|app(licationintent)?|clientencoding|channelbinding|require(auth|peer|ssl)"
    r"|targetsessionattrs|loadbalancehosts|m(in|ax)protocolversion|driver|server(spn|certificate)?|addr(ess)?|encrypt"
    r"|trust(servercertificate|edconnection)|authentication|multisubnetfailover|ipaddresspreference|packetsize"
    r"|failoverpartner(spn)?|columnencryption|marsconnection|language|wsid|unixsocket|charset|readtimeout"
    r"|servicename|logmech|tmode|encryptdata|currentschema|security"
)
_ESCAPES = "Percent-encode a password or token: @ as %40, / as %2F, & as %26, % as %25 and a space as %20."


def unreadable(origin: str, example: str) -> InputError:
    """The refusal of the URL in `origin`, which is usually a variable's name."""
    return InputError(f"{origin} cannot be read. Write it as {example}. {_ESCAPES}")


def checked_database_url(url: str, origin: str, example: str, *, for_libpq: bool = False) -> tuple[str, str]:
    """The scheme, without a driver's name, and what follows `://`. SQLAlchemy is to parse it, unless libpq is."""
    found = _SCHEME.fullmatch(url)
    if found is None:
        raise unreadable(origin, example)
    scheme, rest = found[1].partition("+")[0], found[2]
    if scheme == "sqlite":
        return scheme, rest  # a path, in which any character may be meant
    login = (_LIBPQ_LOGIN if for_libpq else _SQLALCHEMY_LOGIN).match(rest)
    user, password = (login[1], login[2] or "") if login else ("", "")
    place, _, query = rest[login.end() if login else 0 :].partition("?")
    hosts, _, database = place.partition("/")
    if (
        not all(_HOST_AND_PORT.fullmatch(host) for host in hosts.split(","))
        or ("@" in database and ":" in rest.partition("?")[0] + password)
        or any(_SECRET_INSIDE.search(unquote(part)) for part in (user, hosts, database))
        # A port, a path and a query with an @ in it, all taken for a password.
        or any(map(_is_known, re.findall(r"[?&](\w+)=", password if re.match(r"\d+[/?]", password) else "")))
        or _has_stray_secret(query)
    ):
        raise unreadable(origin, example)
    _remember_options(query)
    # A colon in the user's name is the one before the password, escaped by mistake.
    for secret in (password, unquote(password), unquote(user).partition(":")[2]):
        remember_secret(secret)
    return scheme, rest


def checked_dsn(dsn: str, origin: str) -> dict[str, str]:
    """libpq's options, from a URL, with or without a driver's name, or from its key=value form."""
    import psycopg2
    from psycopg2.extensions import parse_dsn

    example = "postgresql://USER:PASSWORD@HOST:5432/DATABASE, or as host=HOST user=USER password='PASSWORD'"
    if _SCHEME.fullmatch(remember_secret(dsn)):
        dsn = "://".join(checked_database_url(dsn, origin, example, for_libpq=True))
    options: dict[str, str] | None = None
    # Not raised from the handler, since libpq's error quotes the text.
    with suppress(psycopg2.ProgrammingError, ValueError):
        options = parse_dsn(dsn)
    if options is None or any(_is_misplaced(*option) for option in options.items()):
        raise unreadable(origin, example)
    for name in filter(_SECRET_OPTION.search, options):
        remember_secret(options[name])
    return options


def is_sas(query: str) -> bool:
    """Whether a URL's query is an Azure shared access signature."""
    return re.search(r"(?:^|&)sig=", query) is not None


def checked_location(location: str, origin: str) -> str:
    """A local folder or an object store's URL, with no secret in it but a SAS as its query."""
    path, _, query = location.partition("?")
    is_signed = "://" in path and is_sas(query)
    shown = path if is_signed else location
    if _LOGIN_IN_LOCATION.match(shown) or _OPTION_IN_LOCATION.search(unquote(shown)):
        raise InputError(
            f"{origin} seems to hold a credential. Write a folder, or a URL such as s3://BUCKET/PATH, and put keys in "
            "the storage's own variables. Only an Azure SAS may be part of it, after the ? of a whole URL."
        )
    if is_signed:
        _remember_options(query)
    return location


def checked_spark_master(master: str, origin: str) -> str:
    """A master, or a Spark Connect URL, whose parameters may hold a token."""
    if master.startswith("sc://"):
        fits = re.fullmatch(r"sc://(\[[^\]@]*\]|[\w.-]+)(:\d+)?(/(;[\w.-]+=[^;=?#\s]*)*)?", master) is not None
    else:
        fits = "@" not in master and not _SECRET_INSIDE.search(master)
    if not fits:
        raise unreadable(origin, "local[*], spark://HOST:7077 or sc://HOST:15002/;token=TOKEN, with any = as %3D")
    _remember_options(master.replace(";", "&"))
    return master


def checked_http_url(url: str, origin: str) -> str:
    """An HTTP address. Its path may hold an @, as that of a Teams webhook does, unless a password comes before."""
    found = re.fullmatch(r"(?i)https?://(?:([^/?#\\]*)@)?([^/?#\\]+)([/?#].*)?", url)
    if found is None or not _HOST_AND_PORT.fullmatch(found[2]) or (found[1] and "@" in (found[3] or "")):
        raise unreadable(origin, "https://HOST/PATH")
    password = (found[1] or "").partition(":")[2]
    for secret in (password, unquote(password)):
        remember_secret(secret)
    _remember_options(url.partition("?")[2])
    return url


def _has_stray_secret(query: str) -> bool:
    """Whether the end of a password, cut off at an unescaped ? or &, would be read as an option."""
    follows_secret = False
    for option in filter(None, query.split("&")):
        name, equals, value = map(unquote, option.partition("="))
        may_be_stray = follows_secret or "@" in option
        if (may_be_stray and not (equals and _is_known(name))) or _is_misplaced(name, value):
            return True
        follows_secret = follows_secret or _SECRET_OPTION.search(name) is not None
    return False


def _is_misplaced(name: str, value: str) -> bool:
    """Whether a wrong separator has left a secret in the value of an ordinary option."""
    return not _SECRET_OPTION.search(name) and _SECRET_INSIDE.search(value) is not None


def _is_known(option: str) -> bool:
    return _KNOWN_OPTION.fullmatch(re.sub(r"[-_ +]", "", option)) is not None


def _remember_options(query: str) -> None:
    for name, _, value in (option.partition("=") for option in query.split("&")):
        if _SECRET_OPTION.search(name):
            remember_secret(value)
            remember_secret(unquote(value))
