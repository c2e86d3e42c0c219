from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from gss_assets.errors import LoadError
from gss_assets.lake.masking import under_policy
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.redaction import redact
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import problems_of, write_yaml
from gss_assets_tests.support.secrets import KEY, hashed

NOON = "2026-03-01T12:00:00.000000Z"


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("GSS_MASK_KEY", KEY)


def masked(values):
    rows = under_policy(pa.table({"v": values}).to_reader(), ColumnPolicy(mask={"v": "hash"}), "America/Lima")
    return rows.read_all()["v"].to_pylist()


@pytest.mark.parametrize(
    ("value", "kind", "text"),
    [
        (" Ñu 007", pa.large_string(), " Ñu 007"),
        ("a", pa.dictionary(pa.int8(), pa.string()), "a"),
        (b"ab", pa.binary(2), "ab"),
        (-100, pa.int8(), "-100"),
        (2**64 - 1, pa.uint64(), "18446744073709551615"),
        (Decimal(0), pa.decimal128(38, 18), "0"),
        (Decimal("0.00000010"), pa.decimal128(38, 18), "0.0000001"),
        (Decimal("9" * 38), pa.decimal128(38, 0), "9" * 38),
        (0.1, pa.float32(), "0.1"),
        (1e21, pa.float64(), "1" + "0" * 21),
        (-0.0, pa.float64(), "0"),
        (float("nan"), pa.float64(), "NaN"),
        (True, pa.bool_(), "true"),
        (date(987, 3, 1), pa.date32(), "0987-03-01"),
        (datetime(2026, 3, 1, 7), pa.timestamp("s"), NOON),
        (datetime(2026, 3, 1, 12, tzinfo=UTC), pa.timestamp("ns", "Asia/Tokyo"), NOON),
    ],
)
def test_the_text_that_is_hashed(value, kind, text):
    assert masked(pa.array([None, value, None, value], kind)) == [None, hashed(text)] * 2


def test_a_column_of_nulls_stays_so_and_a_nested_one_is_refused():
    assert masked(pa.nulls(2)) == [None, None]
    with pytest.raises(LoadError, match="array<bigint>, and `mask` takes single values"):
        masked([[1]])


def test_the_key_is_a_secret():
    assert redact(f"with {KEY}.") == "with ***."


def contract(policy, rest):
    return f"""
        template_version: "1.2"
        connections: {{db: {{type: sqlite, url_env: URL}}}}
        pipelines: {{p: {{layer: bronze, engine: local}}}}
        datasets:
          - {{dataset: d, pipeline: p, target: bronze.t, source: {{connection: db, table: t, {policy}}}, {rest}}}
    """


@pytest.mark.parametrize(
    ("policy", "rest", "problem"),
    [
        ("exclude: [C]", "write: {mode: merge, keys: [c]}", "`exclude` names C, which is a key"),
        ("exclude: [c]", "checks: [{not_null: c}]", "in the check not_null_c"),
        ("exclude: [c]", "checks: [{sql: length(c) > 1, name: long}]", "in the check long"),
        ("exclude: [c], mask: {c: hash}", "", "in both"),
        ("exclude: [c]", "write: {mode: append}, watermark: {column: c, type: int}", "the watermark"),
        ("mask: {c: hash}", "write: {mode: append}, watermark: {column: c, type: int}", "the watermark"),
        ("mask: {c: hash}", "write: {mode: merge, keys: [id], order_by: c}", "`order_by`"),
        ("mask: {c: hash}", "write: {window_column: c}", "`window_column`"),
        ("mask: {c: hash}, partitions: {column: c, count: 2}", "", "`partitions`"),
        ("mask: {c: hash}", "parquet_date_fix: {columns: [c]}", "`parquet_date_fix`"),
        ("mask: {c: hash}", "checks: [{range: {column: c, min: 1}}]", "in the check range_c"),
    ],
)
def test_a_contradiction_is_refused(tmp_path, policy, rest, problem):
    (found,) = problems_of(tmp_path, contract(policy, rest))
    assert problem in found


def test_what_only_looks_like_a_contradiction_is_valid(tmp_path):
    rest = """checks: [{unique: c}, {sql: "length(c) = 64 AND d::date > DATE '2020-01-01' AND e <> 'date'"}]"""
    gss("validate", write_yaml(tmp_path, contract("mask: {c: hash}, exclude: [date, length]", rest)))
