"""The switches that imageio and scikit-image have renamed."""

import libcst as cst

from ...analysis.tree import code_of
from ...catalog import libraries
from ...rewrite.calls import Call
from ...rewrite.rule import on_call

# Each lost switch, its successor, and the successor's value where the switch was on.
_SWITCHES = {"multichannel": ("channel_axis", "-1"), "as_gray": ("mode", '"F"')}


@on_call()
def lost_switch(call: Call) -> None:
    for old in _SWITCHES.keys() & libraries.lost_keywords(call.target or ""):
        switch, (new, value) = call.get(old), _SWITCHES[old]
        if switch and code_of(switch.node.value) == "True":
            call.set(new, cst.parse_expression(value), replacing=switch)
        elif switch and code_of(switch.node.value) == "False":
            call.drop(old)
