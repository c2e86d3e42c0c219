import pytest

from gss_assets.decoding import decode_text

ROWS = {
    "ascii": "1;caja\n",
    "accents": "1;Muñoz\n2;Córdoba\n3;¿qué año?\n",
    "capitals": "CAÑÓN;12.50\nGüemes;\n",
    "euro": "1;12 €\n",
}
TEXTS = {f"{name} x{times}": "id;nota\n" + rows * times for name, rows in ROWS.items() for times in (1, 5000)}
TEXTS |= {"one late accent": "id;nota\n" + "1;caja\n" * 5000 + "2;ñ\n", "tiny": "a,b\nñ,1"}
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
each_text = pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)


@each_text
@pytest.mark.parametrize(
    ("encoding", "assumed"),
    [("utf-8", None), ("cp1252", "Windows-1252"), ("utf-16-le", "UTF-16"), ("utf-16-be", "UTF-16")],
)
def test_text_without_a_mark_is_read_and_a_guess_is_named(text, encoding, assumed):
    content = text.encode(encoding)
    assert decode_text(content) == (text, None if content == text.encode() else assumed)


@each_text
@pytest.mark.parametrize("encoding", MARKED)
@pytest.mark.parametrize("stated", [None, "cp1252"])
def test_a_mark_decides_whatever_is_stated(text, encoding, stated):
    assert decode_text(f"\ufeff{text}".encode(encoding), stated) == (text, None)


@pytest.mark.parametrize(
    ("text", "stated"), [("año", "cp850"), ("Ã±", "latin-1"), ("東京", "shift_jis"), ("", "utf-8")]
)
def test_a_stated_encoding_is_not_second_guessed(text, stated):
    assert decode_text(text.encode(stated), stated) == (text, None)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_damaged_utf8_is_never_read_in_silence(mark):
    content = (mark + TEXTS["one late accent"]).encode() + b"3;\xf1\n"
    assert decode_text(content).assumed == "Windows-1252"
    with pytest.raises(UnicodeDecodeError):
        decode_text(content, "utf-8")
