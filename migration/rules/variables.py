"""Initializers, variable scopes and moving statistics."""

import libcst as cst

from ..api import V0, V2
from ..calls import Call
from ..context import Context
from ..tree import code_of
from .registry import method_named, on_call, on_node


@on_call("tf.zeros_initializer", "tf.ones_initializer")
def constant_from_shape(call: Call) -> None:
    """Given a shape, these returned the tensor itself: zeros up to 0.12, ones up to 0.11."""
    first = call.arguments[0] if call.arguments else None
    if first is None:
        return
    is_shape = first.parameter == "shape" or (
        not first.node.keyword and call.value(first.parameter or "").form in ("list", "shape")
    )
    if is_shape and not code_of(first.node.value).rpartition(".")[2].startswith(("float", "int")):
        call.use(call.name.removeprefix("tf.").removesuffix("_initializer"))
        call.signature = None


@on_call("tf.random_uniform_initializer")
def uniform_upper_bound(call: Call) -> None:
    if call.native and call.version != V2 and not call.get("maxval"):
        call.set("maxval", cst.Float("1.0"))


@on_call("tf.get_variable")
def default_initializer(call: Call) -> None:
    context = call.context
    if context.plan.versions != {V0} or call.get("initializer") or context.has_scope_initializer:
        return
    message = (
        "the default initializer was uniform_unit_scaling and is glorot_uniform; "
        "pass initializer=tf.uniform_unit_scaling_initializer() to start as before"
    )
    call.report("check", "default-initializer", message)


@on_call("tf.contrib.layers.batch_norm", "tf.contrib.slim.batch_norm")
def unfused_batch_norm(call: Call) -> None:
    """The fused kernel, now the default, feeds the moving average another variance."""
    if call.version == V0 and not call.get("fused"):
        call.set("fused", cst.Name("False"))


@on_node(cst.Call, method_named("reuse_variables"))
def reuse_without_scope(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    is_enclosed = any(
        isinstance(node, cst.With) and any("variable_scope" in code_of(i.item) for i in node.items)
        for node in context.tree.ancestors(original)
    )
    if (
        V0 in context.plan.versions
        and not is_enclosed
        and "get_variable_scope" in code_of(original)
    ):
        message = (
            "an optimizer built after this can no longer make its slots; if that fails, put "
            "the shared part in `with tf.variable_scope(tf.get_variable_scope()):`"
        )
        context.report(original, "check", "leaked-reuse", message)
    return updated
