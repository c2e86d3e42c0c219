"""How a locale writes numbers and dates, from the Unicode CLDR."""

from functools import cache
from typing import NamedTuple

from gss_assets.errors import InputError


class Conventions(NamedTuple):
    """None where nothing is known, so that an ambiguous value is an error."""

    decimal_comma: bool | None = None
    day_first: bool | None = None


@cache
def conventions(locale: str | None) -> Conventions:
    if locale is None:
        return Conventions()
    import babel

    try:
        known = babel.Locale.parse(locale.replace("-", "_"))
    except (ValueError, babel.UnknownLocaleError):
        raise InputError(
            f"{locale!r} is not a locale. Write a language and a country, such as es-AR, es-MX or en-US."
        ) from None
    pattern = known.date_formats["short"].pattern
    # A locale that starts with the year says nothing about 03/04/2026.
    day_first = None if pattern.startswith("y") else pattern.find("d") < pattern.find("M")
    return Conventions(known.number_symbols["latn"]["decimal"] == ",", day_first)
