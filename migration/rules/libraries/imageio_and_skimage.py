"""What imageio and scikit-image have changed about reading, resizing and writing images."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of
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


@on_call(*libraries.IMAGE_WRITERS)
def written_floats(call: Call) -> None:
    if not call.context.has_old_libraries or len(call.positional) < 2:
        return
    name, image = (argument.node for argument in call.positional[:2])
    holds_floats = re.search(r"(?i)\.(tiff?|exr|hdr|pfm)\b", call.context.code + code_of(name))
    if holds_floats or re.search(r"uint(8|16)|as_(u?byte|bytes)", code_of(image.value)):
        return
    rounded = call_of(call.context.spell("inline.as_bytes"), image.value)
    call.positional[1].node = image.with_changes(value=rounded)
    call.report("changed", "arguments", f"{call.name} no longer rounds floats to bytes itself")
