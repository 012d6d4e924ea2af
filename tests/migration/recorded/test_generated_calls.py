"""Every function of the old versions, on generated arguments: the same numbers, or a finding.

``legacy/generated/record.py`` made the calls, and recorded them under the real 0.12.1 and 1.15.5.
"""

import json
import re

import numpy as np
import pytest
from tf_optzoo_migration import migrate_source

from ..running import LEGACY, flatten, last_value, run_program

GENERATED = LEGACY / "generated"
PARAMETERS = "x, y, v, i, j, k, rows, picture, image, kernel, words"
RUN = """
import json
{evaluate}
def eagerly(tf, function):
    result = function(**{{name: tf.constant(value) for name, value in INPUTS.items()}})
    return [plain(result), None]
results = []
for function in functions:
    try:
        results.append({how}(tf, function))
    except Exception as error:
        results.append(repr(error)[:200])
print(json.dumps(results))
"""


# The first draws noise, and the recordings lost bits of the others' results.
INCOMPARABLE = re.compile(r"extract_glimpse|to_bfloat16|serialize_tensor")
# The old versions let these through with a shape, a type or an index that makes no sense for them.
MAY_REFUSE = re.compile(
    r"soft(plus|sign)\(i|grayscale|draw_bounding_boxes|histogram_fixed_width|slice\(k, \[4"
    r"|unravel_index|weighted_moments\(k|encode_png"
)


def is_same(actual, expected):
    """Compare lists of shapes and values, except where the old value was not finite."""
    if [len(part) for part in actual] != [len(part) for part in expected]:
        return False
    pairs = zip(flatten(actual), flatten(expected), strict=True)
    return all(
        a == b if isinstance(b, str) else not np.isfinite(b) or np.isclose(a, b, 1e-4, 1e-5)
        for a, b in pairs
    )


@pytest.mark.slow
@pytest.mark.parametrize("target", ["compat", "native"])
@pytest.mark.parametrize("release", ["0.12.1", "1.15.5"])
def test_the_numbers_are_the_same_or_the_call_is_reported(release, target):
    cases = [json.loads(line) for line in (GENERATED / f"{release}.jsonl").read_text().splitlines()]
    listed = "".join(f"    lambda {PARAMETERS}: {code},\n" for code, _ in cases)
    text = f"import tensorflow as tf\nfunctions = [\n{listed}]\n"
    ported = migrate_source(text, source_version=release[:4], target=target, python="3")
    reported = {finding.line - 3 for finding in ported.findings if finding.level != "changed"}
    assert len(reported) < len(cases) / 10
    evaluate = (GENERATED / "evaluate.py").read_text()
    run = RUN.format(evaluate=evaluate, how="in_graph" if target == "compat" else "eagerly")
    results = last_value(run_program(ported.text + run))
    silent = []
    for index, ((code, (values, gradients)), result) in enumerate(zip(cases, results, strict=True)):
        is_refused = isinstance(result, str) and MAY_REFUSE.search(code)
        if index in reported or is_refused or INCOMPARABLE.search(code):
            continue
        if isinstance(result, str) or not is_same(result[0], values):
            silent.append(
                f"{code}: {result if isinstance(result, str) else result[0]} for {values}"
            )
        elif gradients and result[1] is not None and not is_same(result[1], gradients):
            silent.append(f"the gradient of {code}: {result[1]} for {gradients}")
    assert not silent, "\n".join(silent)
