import os

import pytest

from gss_assets.errors import InputError
from gss_assets.settings import current_settings
from gss_assets_tests.support.commands import gss


def test_a_wrong_value_stops_only_what_needs_it():
    os.environ |= {"GSS_POLL_SECONDS": "10s", "GSS_TIMEZONE": "Cordoba", "GSS_MAX_STEPS": " 2.5 ", "GSS_LAKE": " "}
    assert gss("locks", "list").stdout == "No lock is held.\n"
    settings = current_settings()
    assert (settings.max_steps, settings.lake) == (2, None)
    with pytest.raises(InputError, match=r"GSS_POLL_SECONDS is '10s'. Set it to a number .* such as 10"):
        assert settings.poll_seconds
    with pytest.raises(InputError, match=r"GSS_TIMEZONE: 'Cordoba' is not a time zone.*America/Cordoba"):
        assert settings.timezone
    os.environ["GSS_POLL_SECONDS"] = "3"
    assert (current_settings().poll_seconds, current_settings().remote_grace_seconds) == (3, 36)


def test_no_secret_is_in_its_repr():
    os.environ |= {"GSS_SPARK_FLOW_POSTGRES_DSN": "postgresql://u:hunter22@h/d", "GSS_WEBHOOK_URL": "https://hunter22"}
    assert "hunter22" not in repr(current_settings())
