import pytest

from gss_assets.operations.discovery.column_names import looks_secret, names_last_change
from gss_assets.operations.discovery.tables import FoundColumn

SECRETS = """
    password PASSWORD PasswordHash passwordsalt user_pass pwd usr_pwd passwd hash salt token api_key apiKey APIKey
    clave clave_acceso usu_clave Contraseña contrasena CONTRASEÑA_ANTERIOR encrypted_password password_digest
    remember_token reset_password_token user_activation_key client_secret secret_key private_key accesstoken
    password2 otp_secret cvv pin hashed_password pw_hash token_hash SecurityStamp aws_secret_access_key token_value
    api_keys access_tokens
"""
INNOCENTS = """
    password_changed_at passenger token_count passport compass bypass secretary secretaria tokenizer token_type
    api_key_id meta_key sort_key public_key hashtag commit_hash content_hash clave_producto palabra_clave enclave
    basalt boarding_pass pass_rate has_password password_policy fecha_cambio_clave shipping salt_lake_office
    total_tokens
"""


def column(name, kind="other"):
    return FoundColumn(name, kind, nullable=False)


def test_secrets_are_told_from_their_namesakes():
    assert [name for name in (SECRETS + INNOCENTS).split() if looks_secret(column(name))] == SECRETS.split()


@pytest.mark.parametrize(
    ("name", "kind", "is_key", "expected"),
    [
        ("password_reset", "timestamp", False, False),
        ("reset_password", "boolean", False, False),
        ("must_change_password", "number", False, False),
        ("salt", "decimal", False, False),
        ("pin", "number", False, True),
        ("clave", "number", False, True),
        ("clave", "number", True, False),
        ("clave", "other", True, False),
        ("hash", "other", True, False),
        ("token", "other", True, True),
    ],
)
def test_the_type_and_the_key_count_too(name, kind, is_key, expected):
    assert looks_secret(column(name, kind), is_key=is_key) == expected


def test_only_a_stamp_of_the_whole_row_names_its_last_change():
    stamps = "updated_at updatedAt last_update ModifiedDate LastEditedWhen date_modified fecha_modificación "
    stamps += "ultima_actualizacion write_date LAST_UPDATE_DATE modified last_modified_utc "
    others = "created_at password_changed_at price_updated_at next_update last_login deleted_at updated_by"
    assert [name for name in (stamps + others).split() if names_last_change(column(name))] == stamps.split()
