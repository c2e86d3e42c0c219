import json

import pytest

from gss_assets.errors import InputError
from gss_assets.model.outcome import Counts
from gss_assets.remote.copy_data import read_copy, read_upper_bound

OUTPUT = {"rowsRead": 371, "rowsCopied": 364, "rowsSkipped": 7, "errors": []}
NO_ERROR = {"errorCode": "", "message": "", "failureType": ""}


@pytest.mark.parametrize(
    "given",
    [
        OUTPUT,
        json.dumps(OUTPUT),
        json.dumps(json.dumps(OUTPUT)),
        {"status": "Succeeded", "error": NO_ERROR, "output": OUTPUT},
    ],
)
def test_counts_and_dropped_rows_are_read_from_text_or_objects(given):
    result = read_copy(given)
    assert (result.counts, result.errors) == (Counts(371, 364, 364), ())
    assert "7 rows" in result.warnings[0]


def test_a_binary_copy_has_no_counts():
    assert read_copy({"filesWritten": 1}).counts == Counts()


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"errors": [{"Code": 2200, "Message": "Disk full"}]}, "2200: Disk full"),
        ({"status": "Failed", "error": {"errorCode": "2200", "message": "Disk full"}, "output": OUTPUT}, "Disk full"),
        ({"status": "Failed", "output": None}, "ended Failed"),
        (OUTPUT | {"executionDetails": [{"status": "Failed"}]}, "ended Failed"),
    ],
)
def test_a_failed_copy_is_told_even_when_it_has_counters(given, error):
    assert error in read_copy(given).errors[0]


@pytest.mark.parametrize("given", ["", None, "[]", "{oops", {"rowsCopied": "many"}, {"rowsRead": -1}])
def test_what_is_no_copy_output_is_refused(given):
    with pytest.raises(InputError, match="Copy output"):
        read_copy(given)


@pytest.mark.parametrize(
    ("given", "kind", "bound"),
    [
        ('{"firstRow": {"upper_watermark": 12345678901234567891.10}}', "decimal", "12345678901234567891.10"),
        ('{"count": "1", "value": [{"upper_watermark": 9007199254740995}]}', "long", "9007199254740995"),
        ({"firstRow": {"UPPER_WATERMARK": "2026-03-04T05:06:07.1234567"}}, "timestamp", "2026-03-04T05:06:07.1234567"),
        ({"output": {"firstRow": {"upper_watermark": 0}}}, "long", "0"),
    ],
)
def test_the_bound_keeps_every_digit_in_both_lookup_shapes(given, kind, bound):
    assert read_upper_bound(given, kind).text == bound


@pytest.mark.parametrize(
    "given", [{"effectiveIntegrationRuntime": "x"}, {"count": 0, "value": []}, {"firstRow": {"upper_watermark": None}}]
)
def test_an_empty_source_has_no_bound(given):
    assert read_upper_bound(given, "long") is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"firstRow": {"maximo": 3}}, "it has: maximo"),
        ({"value": [{"upper_watermark": 1}, {"upper_watermark": 2}]}, "2 rows"),
        ({"value": [3]}, "no rows of columns"),
        ("", "not a JSON object"),
    ],
)
def test_a_lookup_that_gives_no_clear_bound_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read_upper_bound(given, "long")


def test_rows_read_but_not_copied_give_a_warning():
    assert "read 5 rows but copied only 3" in read_copy({"rowsRead": 5, "rowsCopied": 3}).warnings[0]
    assert read_copy({"rowsRead": 5, "rowsCopied": 5}).warnings == ()
