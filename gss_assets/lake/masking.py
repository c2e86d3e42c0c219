"""The keyed hash that stands for a masked value. docs/columns.md fixes its text, since stored hashes depend on it."""

import hmac
from collections.abc import Callable, Collection
from decimal import Decimal

import pyarrow as pa

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.columns import fit_batch, fit_schema, spell_type
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.settings import current_settings

HASH_PATTERN = "^[0-9a-f]{64}$"


def mask_key() -> bytes:
    if (key := current_settings().mask_key) is None:
        raise InputError(
            "`mask` needs the variable GSS_MASK_KEY, which is missing or empty. Set it to the key that the lake's "
            "hashes were made with or, the first time, to a long random secret, as from `openssl rand -hex 32`."
        )
    return key.encode()


def key_fingerprint() -> str:
    """Tells one key from another, and may be stored. No text has this hash, since the message is not UTF-8."""
    return hmac.digest(mask_key(), b"\xffkey", "sha256").hex()[:16]


def under_policy(rows: pa.RecordBatchReader, policy: ColumnPolicy, zone: str) -> pa.RecordBatchReader:
    """The rows without their excluded columns, and with hashes in the masked ones."""
    kept = [at for at, name in enumerate(rows.schema.names) if not policy.excludes(name)]
    fields = [rows.schema.field(at) for at in kept]
    masked = {field.name for field in fields if policy.masks(field.name)}
    if not kept:
        raise LoadError("`exclude` names every column of the source. Leave at least one.")
    schema = pa.schema(pa.field(field.name, pa.string()) if field.name in masked else field for field in fields)
    return pa.RecordBatchReader.from_batches(schema, (_hashed(batch.select(kept), masked, zone) for batch in rows))


def _hashed(batch: pa.RecordBatch, masked: Collection[str], zone: str) -> pa.RecordBatch:
    for at, name in enumerate(batch.schema.names):
        if name in masked:
            # As the lake would store it, so that a column hashed later by a purge gets the same hashes.
            column = batch.select([at])
            values = fit_batch(column, fit_schema(column.schema), zone).column(0)
            batch = batch.set_column(at, pa.field(name, pa.string()), _hashes(values, name))
    return batch


def _hashes(values: pa.Array, column: str) -> pa.Array:
    if pa.types.is_nested(values.type):
        raise LoadError(
            f"Column {column} is {spell_type(values.type)}, and `mask` takes single values. Exclude it instead."
        )
    key, distinct = mask_key(), values.dictionary_encode()
    hashes = [hmac.digest(key, text, "sha256").hex() for text in _canonical(distinct.dictionary)]
    return pa.array(hashes, pa.string()).take(distinct.indices)


def _canonical(values: pa.Array) -> list[bytes]:
    kind = values.type
    respell: Callable[[str], str] | None = None
    if pa.types.is_timestamp(kind):
        values, respell = values.cast(pa.timestamp("us")), lambda text: f"{text.replace(' ', 'T')}Z"
    elif pa.types.is_decimal(kind) or pa.types.is_floating(kind):
        respell = _plain_number
    texts = values if pa.types.is_binary(kind) else values.cast(pa.string())
    if respell:
        return [respell(text).encode() for text in texts.to_pylist()]
    return list(texts.cast(pa.binary()).to_pylist())


def _plain_number(text: str) -> str:
    plain = f"{Decimal(text) or Decimal(0):f}"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain
