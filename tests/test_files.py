import pytest

from nbcrew.files import decode


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["café", "Read the input, and then write it out. " * 200 + "a – b"]
)
def test_text_and_encoding_come_back(text, encoding):
    assert decode(text.encode(encoding), "a.md") == (text, encoding)
