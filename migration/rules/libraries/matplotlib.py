"""Matplotlib's renamed keyword and styles."""

import libcst as cst

from ...analysis.tree import code_of
from ...catalog import libraries
from ...rewrite.calls import Call
from ...rewrite.rule import on_call


@on_call("matplotlib.pyplot.hist")
def normed_histogram(call: Call) -> None:
    if normed := call.get("normed"):
        call.set("density", normed.node.value, replacing=normed)


@on_call(*libraries.STYLE_SETTERS)
def seaborn_style(call: Call) -> None:
    for argument in call.arguments:
        text = code_of(argument.node.value)
        if text[1:].startswith("seaborn") and "v0_8" not in text:
            style = cst.parse_expression(text.replace("seaborn", "seaborn-v0_8", 1))
            argument.node = argument.node.with_changes(value=style)
            call.report("changed", "renamed", f"the style {text} is now {code_of(style)}")
