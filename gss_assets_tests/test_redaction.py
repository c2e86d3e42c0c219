import os

import pytest

from gss_assets.redaction import redact, remember_secret


@pytest.mark.parametrize(
    "text",
    [
        "could not connect to postgresql://bi:p@ss/w0rd@db:5432/x",
        "host=db password='p@ss w0rd' user=bi",
        "Server=db;PWD={p@ss;w0rd};",
        "Authorization: Bearer w0rd.abc-123",
    ],
)
def test_passwords_in_familiar_places_are_masked(text):
    assert "w0rd" not in redact(text)
    assert "***" in redact(text)


def test_known_secrets_are_masked_wherever_they_appear():
    os.environ["FABRIC_TOKEN"] = "eyJ-from-the-environment"
    remember_secret("postgresql://bi:hunter%402026@db/x")
    assert redact("eyJ-from-the-environment, hunter@2026") == "***, ***"


def test_ordinary_text_is_left_alone():
    text = 'See http://127.0.0.1:3000/runs and {"url":"https://h:443/a","owner":"bi@example.com"}'
    assert redact(text) == text
