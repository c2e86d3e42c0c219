import io
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gss_assets.errors import InputError
from gss_assets.lake.columns import describe
from gss_assets.model.files import FileSource, ReadOptions
from gss_assets.sources.files.json import scanner
from gss_assets.sources.files.json.reader import read_json
from gss_assets.sources.files.reader import read_file
from gss_assets_tests.support.manual import blocks

TWO = [{"a": 1, "b": "ñ😀"}, {"a": 2, "b": None}]
LINES = '{"a": 1, "b": "ñ😀"}\n{"a": 2}\n'


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that every record is in a chunk of its own, and is cut by a block's end."""
    monkeypatch.setattr(scanner, "CHUNK_RECORDS", 1)
    monkeypatch.setattr(scanner, "_BLOCK", 7)


def read(content, name="x.json", **options):
    content = content if isinstance(content, bytes) else content.encode()
    source = FileSource.model_validate({"file": "drop", **options})
    return read_json(name, lambda: io.BytesIO(content), source).read_all()


def column(*values):
    return "\n".join(f'{{"a": {value}}}' for value in values)


def test_the_manuals_file_has_the_manuals_columns(tmp_path):
    (tmp_path / "orders.ndjson").write_text(blocks("docs/json.md", "json")[0])
    table = read_file(str(tmp_path / "orders.ndjson"), ReadOptions())
    assert [" ".join(each) for each in describe(table.schema)] == blocks("docs/json.md", "text")[0].splitlines()
    assert table["customer"].to_pylist() == [{"name": "Ana", "vip": None}, {"name": "Luis", "vip": True}]


@pytest.mark.parametrize("name", ["x.json", "x.ndjson"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.strip(),
        "\r\n" + LINES.replace("\n", "\r\n \r\n"),
        LINES.replace("\n", "\r"),
        "\ufeff" + LINES.replace("\n", "\n\ufeff"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-be"),
        json.dumps(TWO),
        json.dumps(TWO, indent=2),
        "".join(json.dumps(record, indent=2) for record in TWO),
        f"[{json.dumps(TWO[0])}]\n[]\n[{json.dumps(TWO[1])}]",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(content, name):
    assert read(content, name).to_pylist() == TWO


def test_a_stated_encoding_is_used():
    assert read('{"a": "año"}'.encode("cp1252"), encoding="windows-1252").to_pylist() == [{"a": "año"}]


def test_one_object_is_a_row_or_an_envelope():
    assert read(json.dumps({"response": {"data": TWO}})).to_pylist() == TWO
    assert read('{"a": [1]}').to_pylist() == [{"a": [1]}]
    either = json.dumps({"id": 7, "data": TWO})
    with pytest.raises(InputError, match=r"may wrap the records in 'data'.*format: ndjson"):
        read(either)
    assert read(either, format="ndjson").to_pylist() == read(either, "x.jsonl.gz").to_pylist() == [json.loads(either)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "-9223372036854775808"], "bigint"),
        (["1", str(2**63), "1" * 30], "decimal(38,0)"),
        (["20", "19.99", "1e-7", "-0.0", "1E+3", "0e-99999999"], "decimal(38,18)"),
        (["0.00012345678901234567", "1." + "0" * 50], "decimal(38,20)"),
        (["1" * 30, "0.5"], "decimal(38,8)"),
    ],
)
def test_numbers_keep_every_digit(values, kind):
    table = read(column("null", *values))
    assert describe(table.schema) == (("a", kind),)
    assert table["a"].to_pylist() == [None, *map(Decimal, values)]


def test_numbers_beyond_any_decimal_are_doubles():
    assert read(column("1e300", "0.1", "3"))["a"].to_pylist() == [1e300, 0.1, 3.0]


def test_types_come_from_all_the_records():
    table = read(column("null", "{}", '{"x": []}', '{"y z": {}, "x": [null, {"k": 1}]}', '{"x": [{"m": true}]}'))
    assert describe(table.schema) == (("a", "struct<x:array<struct<k:bigint,m:boolean>>,y_z:void>"),)
    items = [[], [None, {"k": 1, "m": None}], [{"k": None, "m": True}]]
    assert table["a"].to_pylist() == [None, None, *({"x": each, "y_z": None} for each in items)]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "n": st.none() | st.integers(-(10**19), 10**19),
                "t": st.none() | st.text(max_size=30),
                "l": st.none() | st.lists(st.none() | st.lists(st.booleans(), max_size=2), max_size=2),
            }
        ),
        max_size=4,
    ),
    st.booleans(),
)
def test_what_is_written_is_read(records, is_ascii):
    assert read(json.dumps(records, ensure_ascii=is_ascii)).to_pylist() == records


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (column(1, "null", '"x"'), "line 3: column 'a' holds text, but a number at line 1.*string in `schema`"),
        (column(1, "true"), "line 2: column 'a' holds a boolean"),
        ('[{"a": [{"b": 1}]}, {"a": [{}, {"b": []}]}]', r"record 2 \(line 1\): column 'a\[\].b' holds a list"),
        (column("1e300", "0.12345678901234567891"), "line 2: column 'a' holds a number that no double"),
        (column("1e999999999"), "line 1: column 'a' holds a number that no double"),
        (column("1" * 5000), "line 1: .*thousands of digits"),
        (column(1, "-Infinity"), "line 2: column 'a' holds NaN.*list -Infinity in `null_values`"),
        (column('"\\ud83d"'), "line 1: column 'a' holds half of a character"),
        ('{"\\ud83d": 1}', "key that is not valid text"),
        ('{"a": 1, "a": 2}', "line 1: column 'a' has a key twice"),
        ('{"id": 1}\n{"ID": 2}', "line 2: the record has the key 'ID', and there is a key 'id' too"),
        (column("[" * 30 + "1" + "]" * 30), "nested over 20 deep"),
        (column("[" * 5000), "nested too deeply"),
        (column(json.dumps(dict.fromkeys(range(2001)))), "past 2,000 different keys"),
        ('{"a": 1}\n{"a": "cut', "ends too early, at or after line 2"),
        ('[{"a": 1},\n{"a": 2}', "ends too early, at or after line 2"),
        ('{"a": 1\n{"a": 2}\n{"a": 3}', "line 2 is not JSON .* starts on line 1"),
        ('[{"a": 1},]', "line 1 is not JSON .* at record 2"),
        ("[[1, 2]]", "record 1 is a list, not an object"),
        ("[{}]", "no record has a key"),
        (" \n", "is blank"),
        (b'{"a": 1}\n{"a": "a\xf1o"}', "line 2 is not utf-8 text.*set `encoding`"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_cannot_be_read_exactly_is_explained(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(scanner, "LONGEST_RECORD", 100)
    assert read(json.dumps(TWO * 20)).num_rows == 40
    with pytest.raises(InputError, match="line 1: one object takes over"):
        read(json.dumps({"data": TWO * 20}))


@pytest.mark.parametrize(("content", "name"), [("[]", "x.json"), ('{"data": []}', "x.json"), ("\n", "x.ndjson")])
def test_no_records_are_no_rows(content, name):
    assert read(content, name).shape == (0, 0)
    assert read(content, name, schema="a int").schema == pa.schema([("a", pa.int32())])


def test_null_values_come_before_types():
    assert read(column(1, '"n/a"', "NaN", -999), null_values=["n/a", "NaN", "-999"])["a"].to_pylist() == [
        1,
        *[None] * 3,
    ]


@pytest.mark.parametrize("options", [{"infer_types": False}, {"schema": "a string"}])
def test_any_value_can_be_text(options):
    table = read(column("19.90", '" x "', "true", "null", '{"k": [1e-7, "ñ"], "K": {}}'), **options)
    assert table["a"].to_pylist() == ["19.90", " x ", "true", None, '{"k":[0.0000001,"ñ"],"K":{}}']


def test_a_schema_selects_and_converts_with_the_locale():
    content = '{"Net Total": 1.234, "day": "03/04/2026", "junk": 1}\n{"Net Total": "1.234", "junk": "x"}'
    table = read(content, schema="net_total decimal(9,3), day date, coupon string", locale="es-AR")
    assert table.to_pydict() == {
        "net_total": [Decimal("1.234"), 1234],
        "day": [date(2026, 4, 3), None],
        "coupon": [None, None],
    }


@pytest.mark.parametrize(
    ("content", "schema", "message"),
    [
        (column(1, '"x"'), "a int", "line 2: 'x' is not a number"),
        (column(1, "null"), "a int not null", "line 2 is empty"),
        ('{"id": 1, "amount": 2}', "id int, ammount int", "no record has the key 'ammount'.*'amount'"),
        (column(1), "b int", "no record has the key 'b'"),
        (column('"13/01/2026"', '"01/13/2026"'), "a date", "line 2: '01/13/2026' is written with"),
    ],
)
def test_a_value_that_breaks_the_schema_is_named(content, schema, message):
    with pytest.raises(InputError, match=message):
        read(content, schema=schema)


def test_one_record_settles_how_all_are_written():
    table = read(column('"03/04/2026"', '"13/04/2026"', '"05/04/2026"'), schema="a date")
    assert table["a"].to_pylist() == [date(2026, 4, day) for day in (3, 13, 5)]


@pytest.mark.parametrize("options", [{}, {"schema": "id int, pin int not null"}])
def test_an_excluded_column_cannot_fail_a_load(options):
    content = '{"id": 1, "pin": NaN}\n{"id": 2, "pin": "\\ud83d", "PIN": 1}\n{"id": 3, "pin": 1, "pin": {}}'
    assert read(content, exclude=["pin"], **options).to_pydict() == {"id": [1, 2, 3], "pin": [None] * 3}


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (['"secret"', 1], {}),
        (['"secret"'], {"schema": "a int"}),
        (['{"secret": 1}', '{"secret": []}'], {}),
        (['{"secret": 1, "SECRET": 1}'], {}),
        (['"secret"'], {"schema": "a int", "mask": {"misspelt": "hash"}}),
    ],
)
def test_no_message_shows_a_masked_value(values, options):
    with pytest.raises(InputError, match="olumn 'a'") as raised:
        read(column(*values), **{"mask": {"a": "hash"}} | options)
    assert "secret" not in str(raised.value).lower()
