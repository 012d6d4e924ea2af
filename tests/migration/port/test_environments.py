"""Environments are kept, and one that was left unfinished is built again."""

import subprocess
import sys

import pytest
from tf_optzoo_migration.porting import environments


def test_a_folder_is_built_until_a_build_ends(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTZOO_CACHE", str(tmp_path))
    builds = []

    def build(folder):
        builds.append(folder.exists())
        environments._make_empty(sys.version_info[:2], folder, has_pip=False)
        if len(builds) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        environments._kept("project", "key", build)
    python = environments._kept("project", "key", build)
    assert environments._kept("project", "key", build) == python
    assert builds == [False, False]
    assert subprocess.run([python, "-c", "import pytest"], capture_output=True).returncode == 1


def test_the_limits_on_one_package_are_joined():
    assert environments._merged(["a<2", "b", "a<=1.5"]) == ["a<2,<=1.5", "b"]
