"""Reads a contract or a SQL file as text."""

from pathlib import Path

from gss_assets.contracts.parse.problems import Place, ProblemReport, place_at_line
from gss_assets.decoding import decode_text


def read_text(path: Path, report: ProblemReport) -> str | None:
    """None when it cannot be read, which is reported."""
    try:
        text, assumed = decode_text(path.read_bytes())
    except OSError as error:
        report.error(Place(str(path)), f"The file cannot be read ({error.strerror}). Check it and its permissions.")
        return None
    except UnicodeDecodeError as error:
        place = place_at_line(str(path), error.object.count(b"\n", 0, error.start) + 1)
        report.error(place, "This line is not in the encoding of the rest of the file. Save the file as UTF-8.")
        return None
    if assumed:
        report.warn(Place(str(path)), f"The file is not UTF-8, so it was read as {assumed}. Save it as UTF-8.")
    return text
