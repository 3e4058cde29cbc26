import pytest

from nbcrew.files import decode, printable


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["café", "Read the input, and then write it out. " * 200 + "a – b"]
)
def test_text_and_encoding_come_back(text, encoding):
    assert decode(text.encode(encoding), "a.md") == (text, encoding)


def test_what_could_steer_a_terminal_is_spelled_out():
    assert printable("a\x1b[2K\rb\u202ec\ud800") == r"a\x1b[2K\rb\u202ec\ud800"
    assert printable("é\t👩\u200d🔬\r\n1\u00a0000") == "é\t👩\u200d🔬\n1\u00a0000"
