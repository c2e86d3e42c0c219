from datetime import date

import pytest
from pydantic import ValidationError

from gss_assets.model.checks import Check


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({}, "exactly one of"),
        ({"not_null": "a", "unique": "a"}, "exactly one of"),
        ({"range": {"column": "a"}}, "needs `min`, `max` or both"),
        ({"row_count": {"min": 2, "max": 1}}, "Swap them"),
        ({"row_count": {"min": 1}, "on_failure": "quarantine"}, "no offending rows"),
    ],
)
def test_a_check_that_could_not_work_is_refused(declared, message):
    with pytest.raises(ValidationError, match=message):
        Check.model_validate(declared)


def test_a_check_survives_being_stored_as_json():
    check = Check.model_validate({"range": {"column": "Año de alta", "min": date(2026, 1, 1)}})
    assert Check.model_validate(check.to_plain()) == check
    assert check.label == "range_Ano_de_alta"
