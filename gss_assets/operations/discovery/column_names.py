"""What a column's name and type say that it holds, in English and Spanish."""

import re

from gss_assets.model.names import slug
from gss_assets.operations.discovery.tables import FoundColumn


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These are matched against whole words, one or several, joined.
_SECRET = re.compile(
    r"\w*(password|passwd|passwort|passphrase|passcode|contrasen[iy]?a)s?(hash|salt|enc\w*|digest)?"
    r"|(user|usr|login|admin|db)(pass|pwd|pw)|(pass|pwd|pw)(hash|salt)|pwd|psw|pswd|senha|credentials?|credencial(es)?"
    r"|(access|refresh|auth|api|reset|session|bearer|id)?token|(access|refresh|auth|api)tokens"
    r"|(client|app|api)?secret[os]?|(recovery|backup|verification|reset|security|otp)codes?|security(answer|stamp)"
    r"|(api|secret|private|access|auth|activation|reset|encryption|signing|session|license|account)keys?"
    r"|(llave|clave)(privada|secreta|api)|connectionstring"
)
# These mean something else in a longer name, such as pass_rate or clave_producto.
_AMBIGUOUS = _words("hash salt clave pass pw pin otp totp cvv cvc")
_AFTER_AMBIGUOUS = _words(
    "hash hashed salt value code key seed enc encrypted md sha bcrypt hex plain text old new temp tmp de del "
    "acceso usuario user web admin cifrada encriptada anterior actual nueva temporal sistema login"
)
_BEFORE_INNOCENT = _words(
    "palabra boarding bus season day first second map geo commit git content file row record block tx transaction "
    "image query url cart name diff"
)
_ABOUT_A_SECRET = _words(
    "id ids at on by date time timestamp count counts type kind name label status state length len policy format "
    "algorithm algo method version expires expiry expiration expired changed updated required enabled attempts "
    "strength limit usage used url uri endpoint symbol provider scope scopes question fecha tipo estado intentos"
)
_NEVER_SECRET = ("timestamp", "rowversion", "date", "boolean", "choice")
_NUMERIC_SECRET = re.compile(r"\w*password|pwd|contrasena|clave|passcode|pin|otp|cvv|cvc")

_MODIFIED = re.compile(
    r"(row|record|sys|system|db|date|dt|ts|time|when|fecha|fec|f)?(de)?(last|ultima|ult)?"
    r"(updated?|modified|modify|modification|mod|changed|edited|write|(modific|actualiz)(acion|ad[oa]))"
    r"(at|on|when|en|el|date|dt|ts|time|datetime|timestamp|stamp|dttm)?(utc|gmt)?"
)


def _split(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", slug(name))]


def looks_secret(column: FoundColumn, *, is_key: bool = False) -> bool:
    """A key that is only called `hash` or `clave` is taken for an identifier."""
    if column.kind in _NEVER_SECRET:
        return False
    words = _split(column.name)
    if column.kind in ("number", "decimal"):
        return bool(words and not is_key and _NUMERIC_SECRET.fullmatch(words[-1]) and not _is_about(words[0]))
    for at, word in enumerate(words):
        before, after = words[:at], words[at + 1 :]
        if _is_about("".join(before[:1])) or not _ABOUT_A_SECRET.isdisjoint(after[-1:]):
            continue
        if _SECRET.fullmatch(word) or _SECRET.fullmatch("".join([*before[-1:], word])):
            return True
        is_alone = _BEFORE_INNOCENT.isdisjoint(before[-1:]) and _AFTER_AMBIGUOUS.issuperset(after)
        if word in _AMBIGUOUS and is_alone and not is_key:
            return True
    return False


def _is_about(first_word: str) -> bool:
    return first_word in ("is", "has", "must", "needs", "num", "fecha", "tipo", "tiene")


def names_last_change(column: FoundColumn) -> bool:
    """Whether it is about the whole row, unlike password_changed_at."""
    return _MODIFIED.fullmatch("".join(_split(column.name))) is not None
