"""The parts of TensorFlow Addons whose equal in Keras takes other arguments."""

from ...analysis.tree import code_of
from ...rewrite.calls import Call
from ...rewrite.rule import on_call


@on_call("tfa.activations.hardshrink", "tfa.activations.softshrink")
def shrinking_bounds(call: Call) -> None:
    """Keras has one threshold where Addons had a lower and an upper bound."""
    bounds = [call.get("lower"), call.get("upper")] if call.get("lower", "upper") else []
    lower, upper = bounds or [*call.positional[1:], None, None][:2]
    texts = [code_of(bound.node.value) if bound else "" for bound in (lower, upper)]
    if lower and upper and texts[0] == f"-{texts[1]}":
        call.arguments.remove(lower)
        call.set("threshold", upper.node.value, replacing=upper)
    elif lower or upper:
        call.report("manual", "arguments", "Keras has one threshold for both sides")


@on_call("tfa.metrics.F1Score", "tfa.metrics.FBetaScore")
def class_count(call: Call) -> None:
    """Keras learns the number of classes from the first batch."""
    count = call.get("num_classes") or next(iter(call.positional), None)
    if count:
        call.arguments.remove(count)
