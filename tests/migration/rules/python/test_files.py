"""Files whose mode did not matter to Python 2."""

import pytest

from ...porting import result_of


@pytest.mark.parametrize(
    ("use", "written"),
    [
        ("f.write(str(1) + '\\n')", b"1\n"),
        ("f.write('%d' % 1)", b"1"),
        ("csv.writer(f).writerow([1, 2])", b"1,2\r\n"),
        ("f.write(b'1')", b"1"),
        ("f.write(bytearray(1))", b"\0"),
    ],
)
def test_a_binary_file_takes_what_python_2_wrote_to_it(tmp_path, use, written):
    path = tmp_path / "log"
    result_of(f"import csv\nwith open({str(path)!r}, 'wb') as f:\n    result = {use}\n", python="2")
    assert path.read_bytes() == written


@pytest.mark.parametrize("buffering", ["0", "buffering=0"])
def test_an_unbuffered_log_still_shows_each_line_at_once(tmp_path, buffering):
    path = repr(str(tmp_path / "log"))
    text = (
        f"with open({path}, 'wb', {buffering}) as log, open({path}) as reader:\n"
        "    log.write('a\\n')\n    result = reader.read()\n"
    )
    assert result_of(text, python="2") == "a\n"


@pytest.mark.parametrize("mode", ["", ", 'r'", ", 'rb'"])
def test_words_that_are_not_utf_8_are_read_and_stay_apart(tmp_path, mode):
    path = tmp_path / "words"
    path.write_bytes(b"caf\xe9\ncaf\xe8\ncaf\xe9\n")
    text = f"result = len(set(open({str(path)!r}{mode}).readlines()))\n"
    assert result_of(text, python="2") == 2
