"""A member is ported only if its owner may be the library's."""

import pytest

from ..porting import port_with_findings

MEMBERS = {
    "ref": "ref()",
    "tostring": "tostring()",
    "pack": "pack(); tf.TensorArray",
    "fit": "fit(a, nb_epoch=1)",
    "compile": "compile('adadelta')",
}


@pytest.mark.parametrize(("name", "use"), MEMBERS.items())
def test_a_member_is_ported_by_its_owner_or_reported(name, use):
    own, doubt = f"class Own:\n    def {name}(self): pass\n", ("check", "unknown-receiver")
    text, findings = port_with_findings(f"{own}x = Own()\nx.{use}")
    assert text.endswith(f"x.{use}\n")
    assert doubt not in findings
    text, findings = port_with_findings(f"{own}def f(x): x.{use}")
    assert text.endswith(f"x.{use}\n")
    assert doubt in findings
    text, findings = port_with_findings(f"def f(x): x.{use}")
    assert not text.endswith(f"x.{use}\n")
    assert doubt in findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.Variable(1).ref()", "._ref()"),
        ("a = np.ones(2)\na.tostring()", "a.tobytes()"),
        ("m = keras.Sequential()\nm.fit(a, nb_epoch=1)", "m.fit(a, epochs=1)"),
        ("import re\nre.compile('adadelta')", "re.compile('adadelta')"),
        ("class A: pass\nvars(A())['__flags']", "vars(A())['__flags']"),
        ("def f(a): a.__dict__['__flags']", "_with_old_members(a).__dict__['__flags']"),
        ("def f(a): a._parse_flags()", "_with_old_members(a)._parse_flags()"),
    ],
)
def test_a_known_owner_leaves_no_doubt(before, after):
    text, findings = port_with_findings(before)
    assert text.endswith(after + "\n")
    assert ("check", "unknown-receiver") not in findings
