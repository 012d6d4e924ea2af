"""Only PyYAML's own `load` gets a loader."""

import pytest
from tf_optzoo_migration import migrate_source


def test_yaml_gets_a_loader():
    names = {}
    exec(migrate_source("import os, yaml\nsizes = yaml.load('a: [1]')\n").text, names)
    assert names["sizes"] == {"a": [1]}


@pytest.mark.parametrize(
    "text",
    [
        "import yaml\nyaml.load(a, yaml.SafeLoader)\n",
        "import ruamel.yaml as yaml\nyaml.load(a)\n",
        "yaml = YAML()\nyaml.load(a)\n",
    ],
)
def test_other_loads_are_left(text):
    assert migrate_source(text).text == text
