import pytest

from gss_assets.errors import InputError
from gss_assets_tests.support.files import read, warnings_of

LISTS = {"b": ["p|q|r", "s|t|u"], "c": [None, None]}


@pytest.fixture
def parse(tmp_path):
    def parse(content, **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / "t.csv", **options)

    return parse


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("|", "\n")])
def test_separator_encoding_and_line_ends_are_found(parse, encoding, separator, end):
    text = 'año¦nota\n1¦"a,b;""€"""\n2¦ñu\n'.replace("¦", separator).replace("\n", end)
    assert parse(text.encode(encoding)) == {"año": [1, 2], "nota": ['a,b;"€"', "ñu"]}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("importe\n12,5\n3,25\n", {}, {"importe": [12.5, 3.25]}),
        ("a;b\n1,5;2,5\n", {}, {"a": [1.5], "b": [2.5]}),
        ("sep=:\na:b\n1:2\n", {}, {"a": [1], "b": [2]}),
        ('a,b\n"x\ny" ,2\n', {}, {"a": ["x\ny"], "b": [2]}),
        ("a||b\nx|y||2\n", {"delimiter": "||"}, {"a": ["x|y"], "b": [2]}),
        ('a,b\n"x\\"y",2\n', {"escape": "\\"}, {"a": ['x"y'], "b": [2]}),
        ("a,b\n1,2\n3\n", {"ragged": True}, {"a": [1, 3], "b": [2, None]}),
        ('"a","b","c"\n"x","p|q|r"\n"y","s|t|u"\n', {"ragged": True}, {"a": ["x", "y"]} | LISTS),
        ("a,b,c\nx,p|q|r\ny,s|t|u\n", {"ragged": True}, {"a": ["x", "y"]} | LISTS),
        ('a\n"p;q;r"\n"s;t;u"\n', {}, {"a": ["p;q;r", "s;t;u"]}),
        ('"a;b",c\n"p;q",1\n', {}, {"a;b": ["p;q"], "c": [1]}),
        ("a,b\n1,n/a\n2,3\n", {"null_values": ["n/a"]}, {"a": [1, 2], "b": [None, 3]}),
        ("a,b\n1,2\n", {"infer_types": False}, {"a": ["1"], "b": ["2"]}),
        ("a,b\ne\u0301,x\u00a0y\n", {}, {"a": ["é"], "b": ["x y"]}),
    ],
)
def test_unusual_text_is_read(parse, text, options, expected):
    assert parse(text, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nx,1\ny,2,5\nz,3\n", "row 3 .* has 3 fields"),
        ("a,b,c\nx,1,2\ny,2", "row 3 .* has 2 fields"),
        ('a,b,c\n1,"x;y;z"\n2,"x;y;w"\n', "`ragged: true`"),
        ('a,b\n"x,1\ny,2\n', "quoted value in row 2"),
        ("a,b\náé,1\n".encode() + b"\xf1,2\n", "line 3 is not utf-8"),
        (bytes(range(256)) * 4, "not"),
        (b"", "is empty"),
        (" \n\n", "is empty"),
    ],
)
def test_broken_text_is_refused(parse, content, message):
    with pytest.raises(InputError, match=message):
        parse(content)


def test_a_guessed_encoding_is_warned_of_until_it_is_stated(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("a,b\naño,1\n".encode("cp1252"))
    assert warnings_of(path).startswith("t.csv: it is not UTF-8, so it was read as Windows-1252.")
    assert warnings_of(path, encoding="cp1252") == ""


@pytest.mark.parametrize("header", ["idfecha;monto;nota", "idfecha;monto;nota;"])
@pytest.mark.parametrize("schema", ["monto string", None])
def test_a_header_that_lacks_a_name_is_not_read_in_silence(tmp_path, header, schema):
    note = "x" * header.endswith(";")
    (path := tmp_path / "t.csv").write_text(f"{header}\na;2026-04-03;7;{note}\nb;2026-04-04;8;{note}\n")
    assert "no name is missing" in warnings_of(path, schema=schema)
    assert warnings_of(path, schema=schema, header_row=1) == ""
