"""A made-up index, so that no test needs a network."""

from datetime import date

import pytest
from packaging.version import Version
from tf_optzoo_migration.porting import index

OLD, MIDDLE, NEW = [(2, 7), (3, 6)], [(3, 6), (3, 7)], [(3, 10), (3, 11)]
# Each release, the month in which it came out, and the Pythons that it has wheels for.
RELEASES = {
    "tensorflow": [
        ("0.12.1", "2016-12", OLD),
        ("1.4.0", "2017-11", OLD),
        ("1.4.1", "2017-12", OLD),
        ("1.12.0", "2018-11", OLD),
        ("1.15.5", "2021-01", MIDDLE),
        ("2.3.0", "2020-07", MIDDLE),
        ("2.15.0", "2023-11", NEW),
    ],
    "tensorflow-cpu": [("2.3.0", "2020-07", MIDDLE)],
    "keras": [("2.1.2", "2017-12", None), ("2.2.4", "2018-10", None), ("2.4.3", "2020-06", None)],
    "numpy": [
        ("1.13.3", "2017-09", OLD),
        ("1.18.5", "2020-06", MIDDLE),
        ("1.26.4", "2024-02", NEW),
    ],
    "pillow": [
        ("4.3.0", "2017-10", OLD),
        ("8.3.2", "2021-09", [*MIDDLE, *NEW]),
        ("10.0", "2023-07", NEW),
    ],
    "tqdm": [("4.19", "2017-10", None), ("4.66", "2023-08", None)],
    "networkx": [("2.0", "2017-09", None), ("2.5", "2020-08", None), ("2.8", "2022-04", None)],
}


@pytest.fixture(autouse=True)
def _made_up_index(monkeypatch):
    def releases(name):
        return [
            index.Release(
                Version(version),
                date.fromisoformat(f"{month}-01"),
                {
                    tag
                    for each in pythons or ()
                    for tag in index._tags(each)
                    if tag.abi.startswith("cp")
                },
            )
            for version, month, pythons in RELEASES[name]
        ]

    monkeypatch.setattr(index, "releases", releases)
