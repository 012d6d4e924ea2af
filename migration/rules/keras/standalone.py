"""What standalone Keras gave its layers and optimizers, and ``tf_keras`` does not."""

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...catalog import api
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_call, on_node


@on_node(cst.FunctionDef, when=lambda node: node.name.value in ("build", "compute_output_shape"))
def shapes_as_tuples(
    context: Context, original: cst.FunctionDef, updated: cst.FunctionDef
) -> cst.CSTNode:
    owner = context.tree.parents[context.tree.parents[original]]
    if (
        not isinstance(owner, cst.ClassDef)
        or not context.is_standalone_keras
        or original.decorators
    ):
        return updated
    origins = (context.receivers.origin(base.value) or "" for base in owner.bases)
    if len(original.params.params) != 2 or not any(api.is_within(o, "keras") for o in origins):
        return updated
    context.report(original, "changed", "old-keras", "old Keras gave this method tuples")
    return updated.with_changes(decorators=[cst.Decorator(context.spell("inline.given_tuples"))])


@on_node(cst.Call, when=method_named("pop"), trigger=r"\.layers\.pop\(")
def popped_layer(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    layers = cst.ensure_type(original.func, cst.Attribute).value
    if not code_of(layers).endswith(".layers") or not context.is_standalone_keras:
        return updated
    member = cst.ensure_type(layers, cst.Attribute)
    if code_of(member.value) == "self" or not context.may_edit_member(
        member, ("keras",), "know that pop() now changes only a copy"
    ):
        return updated
    context.report(original, "changed", "old-keras", "a model's .layers is a copy now")
    return call_of(
        context.spell("inline.pop_layer"), member.value, *(a.value for a in updated.args)
    )


@on_call()
def optimizer_arguments(call: Call) -> None:
    """The order of the arguments changed, and ``clipnorm`` came to mean each gradient's own."""
    module, _, optimizer = (call.target or "").rpartition(".")
    order = api.table("renames")["standalone_optimizer_parameters"].get(optimizer)
    is_standalone = api.is_within(call.reference.name, "keras") and ".optimizers" in module
    if not order or not is_standalone or not call.context.is_standalone_keras:
        return
    for name, argument in zip(order.split(), call.positional[1:], strict=False):
        call.set(name, argument.node.value, replacing=argument)
    if norm := call.get("clipnorm"):
        call.set("global_clipnorm", norm.node.value, replacing=norm)
        call.report("changed", "old-keras", "clipnorm was the norm of all gradients together")
