"""Matplotlib's renamed keyword."""

from ...rewrite.calls import Call
from ...rewrite.rule import on_call


@on_call("matplotlib.pyplot.hist")
def normed_histogram(call: Call) -> None:
    if normed := call.get("normed"):
        call.set("density", normed.node.value, replacing=normed)
