"""Python 2's strings were bytes, and its `print >>` parses as Python 3."""

import pytest
from tf_optzoo_migration import migrate_source


def result_of(text, **options):
    ported, names = migrate_source(text, **options).text, {}
    assert migrate_source(ported).text == ported
    exec(ported, names)
    return names["result"]


def test_printing_to_a_temporary_file():
    text = (
        "import tempfile\nwith tempfile.TemporaryFile() as f:\n"
        "    print >>f, 'a', 1\n    f.seek(0)\n    result = f.read()\n"
    )
    assert result_of(text) == "a 1\n"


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


def test_a_shift_of_something_called_print_is_python_3():
    text = "print: int = 8\nresult = print >> 1\n"
    assert migrate_source(text).text == text


def test_an_encoded_key_is_still_found_by_a_word():
    text = "ids = {u'é'.encode('UTF-8'): 1}\nresult = ids.get('é')\n"
    assert result_of(text, python="2") == 1


def test_text_and_bytes_are_both_decoded():
    text = "result = [s.decode('utf-8', 'ignore') for s in ('a', b'b')]\n"
    assert result_of(text, python="2") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "import hashlib\nhashlib.md5(a.encode('utf-8'))\n",
        "a.encode('gbk')\n",
        "import tempfile\ntempfile.TemporaryFile()\n",
    ],
)
def test_what_may_need_bytes_is_left_and_reported(text):
    migration = migrate_source(text, python="2")
    assert migration.text == text
    assert [(f.level, f.code) for f in migration.findings] == [("check", "python2")]


def test_a_models_own_methods_are_left():
    text = "codes = model.encode(x)\nmodel.decode(codes)\n"
    assert migrate_source(text, python="2").text == text


@pytest.mark.parametrize(("errors", "kept"), [("ignore", "caf"), ("replace", "caf?")])
def test_text_that_is_narrowed_to_ascii_stays_text(errors, kept):
    text = f"import re\nresult = re.sub('!', '', u'café!'.encode('ascii', {errors!r}))\n"
    assert result_of(text, python="2") == kept


@pytest.mark.parametrize("mode", ["", ", 'r'", ", 'rb'"])
def test_words_that_are_not_utf_8_are_read_and_stay_apart(tmp_path, mode):
    path = tmp_path / "words"
    path.write_bytes(b"caf\xe9\ncaf\xe8\ncaf\xe9\n")
    text = f"result = len(set(open({str(path)!r}{mode}).readlines()))\n"
    assert result_of(text, python="2") == 2
