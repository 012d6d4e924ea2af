"""examples/porting is the tool's output, and gives the numbers of the real 0.12.1."""

import json
import runpy

from tf_optzoo_migration.cli import main

from ..running import ROOT, assert_same

EXAMPLE = ROOT / "examples" / "porting"


def test_the_example_is_the_tools_output_and_gives_the_old_numbers(tmp_path):
    assert (
        main([str(EXAMPLE / "legacy/losses.py"), "--from", "0.12", "--output", str(tmp_path)]) == 0
    )
    text = (tmp_path / "losses.py").read_text()
    assert text == (EXAMPLE / "ported" / "losses.py").read_text()
    assert "compat" not in text
    assert "raw_ops" not in text
    values = runpy.run_path(str(EXAMPLE / "evaluate.py"))["evaluate"](str(tmp_path))
    recorded = json.loads((EXAMPLE / "numbers-0.12.1.json").read_text())
    assert values.keys() == recorded.keys()
    for name, value in values.items():
        assert_same(value, recorded[name], name)
