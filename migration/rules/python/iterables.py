"""Where Python and NumPy took any iterable, and now want a sequence."""

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...catalog import libraries
from ...catalog.api import V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import function_named, on_call, on_node


def _is_lazy(context: Context, value: cst.BaseExpression) -> bool:
    made = context.values.definition(value)
    function = code_of(made.func) if isinstance(made, cst.Call) else ""
    is_view = function.endswith(".values") and not getattr(made, "args", ())
    return isinstance(made, cst.GeneratorExp) or function in ("map", "zip", "filter") or is_view


@on_call(*libraries.STACKERS)
def stacked_iterable(call: Call) -> None:
    first = next(iter(call.positional), None)
    if not first or not first.original or not _is_lazy(call.context, first.original):
        return
    value = first.node.value
    listed = (
        cst.ListComp(value.elt, value.for_in)
        if isinstance(value, cst.GeneratorExp)
        else call_of(cst.Name("list"), value)
    )
    first.node = first.node.with_changes(value=listed)
    call.report("changed", "arguments", f"{call.name} now takes only a sequence")


@on_call("np.sum")
def summed_generator(call: Call) -> None:
    only = call.arguments[0].original if len(call.arguments) == 1 else None
    if isinstance(only, cst.GeneratorExp):
        call.target = "builtins.sum" if "sum" in call.context.tree.bound_names else "sum"


@on_call("random.sample")
def sampled_collection(call: Call) -> None:
    """Python 3.11 refuses a set or a dictionary's view, and Python 2 also took an array."""
    context, first = call.context, next(iter(call.positional), None)
    if not first or not first.original or not context.has_old_libraries:
        return
    sources = context.values.sources(first.original) or [first.original]
    sequences = ("range(", "list(", "sorted(", "deque(", "collections.deque(", "[")
    if not all(source and code_of(source).startswith(sequences) for source in sources):
        call.target = "inline.sample"


@on_node(cst.Raise, when=lambda node: bool(node.exc), trigger=r"raise StopIteration")
def end_of_generator(context: Context, original: cst.Raise, updated: cst.Raise) -> cst.CSTNode:
    tree = context.tree
    if code_of(original.exc or original).removesuffix("()") != "StopIteration":
        return updated
    is_generator = any(tree.scope(each) is tree.scope(original) for each in tree.all(cst.Yield))
    is_caught = any(
        isinstance(block, cst.Try) and block.body in tree.ancestors(original)
        for block in tree.ancestors(original)
    )
    # Code for TensorFlow 2 mostly ran on Python 3.7 already, where this fails as it does now.
    is_modern = context.plan.versions == {V2} and not context.has_old_libraries
    if not is_generator or is_caught or is_modern:
        return updated
    message = "since Python 3.7, StopIteration in a generator is an error"
    context.report(original, "changed", "python2", message)
    return cst.Return(semicolon=updated.semicolon)


@on_node(cst.Call, when=function_named("open"), trigger=r"""["'](rU|U|Ur)["']""")
def universal_newlines(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    modes = [a.value for a in updated.args[1:] if code_of(a.value)[1:-1] in ("rU", "U", "Ur")]
    if not modes or not context.is_builtin(original.func):
        return updated
    context.report(original, "changed", "python2", "the mode U is the default, and is refused")
    return updated.deep_replace(modes[0], cst.SimpleString('"r"'))
