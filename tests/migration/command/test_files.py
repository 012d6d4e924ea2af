"""Which files are read, and how they are written back."""

import os

import pytest
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.command import files

from ..porting import NEW, OLD, run, write


@pytest.mark.parametrize("python2", [False, True])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n", 1).encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_a_file_comes_back_as_it_was_saved(tmp_path, save, python2):
    old, new = (OLD + "print b\n", NEW + "print(b)\n") if python2 else (OLD, NEW)
    path = write(tmp_path / "a.py", save(old))
    assert run(path, "--write") == 0
    assert path.read_bytes() == save(new)


def test_a_failed_write_leaves_the_file_and_no_litter(tmp_path, monkeypatch, capsys):
    def fail(_):
        raise OSError(28, "No space left on device")

    path = write(tmp_path / "a.py")
    monkeypatch.setattr(os, "fsync", fail)
    assert run(path, "--write") == 2
    assert "No space left" in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], OLD.encode())


def test_ignored_files_environments_and_links_are_passed_over(tmp_path):
    tree = tmp_path / "tree"
    write(tree / ".gitignore", "build/\n*_pb2.py\n")
    write(tree / "src/.gitignore", "!keep_pb2.py\n")
    write(tree / "env/pyvenv.cfg", "")
    skipped = [write(tree / name) for name in ("build/a.py", "a_pb2.py", "env/a.py", "../out/a.py")]
    done = [write(tree / name) for name in ("a.py", "src/keep_pb2.py")]
    (tree / "link").symlink_to(tmp_path / "out")
    (tree / "link.py").symlink_to(tmp_path / "out/a.py")
    assert run(tree, "--write") == 0
    assert {path.read_bytes() for path in skipped} == {OLD.encode()}
    assert {path.read_bytes() for path in done} == {NEW.encode()}


def test_a_gitignore_line_that_ends_in_a_backslash(tmp_path):
    write(tmp_path / ".gitignore", "logs\\\nskipped.py\n")
    done, skipped = write(tmp_path / "a.py"), write(tmp_path / "skipped.py")
    assert run(tmp_path, "--write") == 0
    assert (done.read_bytes(), skipped.read_bytes()) == (NEW.encode(), OLD.encode())


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root gives files away")
def test_write_keeps_the_owner(tmp_path):
    path = write(tmp_path / "a.py")
    os.chown(path, 1234, 5678)
    assert run(path, "--write") == 0
    assert (path.stat().st_uid, path.stat().st_gid, path.read_bytes()) == (1234, 5678, NEW.encode())


def test_the_size_limit_counts_bytes(tmp_path, capsys):
    assert run(write(tmp_path / "a.py", "#" + "é" * (files.MAX_BYTES[".py"] // 2))) == 2
    assert "2,000,001 bytes; the limit is 2,000,000" in capsys.readouterr().err


def test_scripts_are_found_by_their_first_line(tmp_path):
    code = "import tensorflow as tf\ntf.neg(a)\n"
    script = f"#!/usr/bin/env python2.7\n{code}"
    left = {"run.sh": f"#!/bin/sh\n{code}", "a.py.bak": script, "app": script + "\0"}
    for name, text in (left | {"train": script, "viewer.pyw": code}).items():
        (tmp_path / name).write_text(text)
    assert main([str(tmp_path), "--write"]) == 0
    ported = code.replace("neg", "negative")
    done = {"train": f"#!/usr/bin/env python3\n{ported}", "viewer.pyw": ported}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == left | done
