"""Python 2's strings were bytes."""

import pytest
from tf_optzoo_migration import migrate_source

from ...porting import result_of


def test_printing_to_a_temporary_file():
    text = (
        "import tempfile\nwith tempfile.TemporaryFile() as f:\n"
        "    print >>f, 'a', 1\n    f.seek(0)\n    result = f.read()\n"
    )
    assert result_of(text) == "a 1\n"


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


def test_a_process_that_is_sent_text_answers_in_text():
    text = (
        "import subprocess, sys\n"
        "command = [sys.executable, '-c', 'print(input() * 2)']\n"
        "p = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)\n"
        "result = p.communicate(''.join(['a', 'b']))[0].split('\\n')\n"
    )
    assert result_of(text, python="2") == ["abab", ""]
