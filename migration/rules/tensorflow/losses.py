"""Dropout, cross-entropy and embeddings, whose native namesakes compute something else."""

from decimal import Decimal

import libcst as cst

from ...analysis.tree import call_of, in_parentheses
from ...catalog.api import V0, V2
from ...rewrite.calls import Call, NoEquivalentError
from ...rewrite.rule import on_call


@on_call("tf.nn.dropout")
def dropout(call: Call) -> None:
    if not (call.native or call.is_old_text) or not (keep := call.get("keep_prob")):
        return
    rate: cst.BaseExpression
    match keep.node.value:
        case cst.Float(value=text) | cst.Integer(value=text) if Decimal(text) <= 1:
            rate = cst.Float(repr(float(1 - Decimal(text))))
        case cst.BinaryOperation(cst.Integer("1") | cst.Float("1." | "1.0"), cst.Subtract(), rate):
            pass
        case value:
            rate = cst.BinaryOperation(cst.Integer("1"), cst.Subtract(), in_parentheses(value))
    call.set("rate", rate, replacing=keep)
    call.report("changed", "dropout-rate", "tf.nn.dropout now takes the share to drop, not to keep")


@on_call("tf.nn.softmax_cross_entropy_with_logits")
def label_gradient(call: Call) -> None:
    labels = call.get("labels")
    if not call.is_old_text or not labels or not labels.original:
        return
    if not call.native:
        call.use("nn.softmax_cross_entropy_with_logits_v2")
    source = call.context.values.definition(labels.original)
    function = call.context.values.function_name(source) if isinstance(source, cst.Call) else ""
    is_constant = (
        call.value("labels").form in ("list", "array") and not call.value("labels").is_from_callers
    )
    if function not in ("stop_gradient", "one_hot", "constant") and not is_constant:
        stopped = call_of(call.context.tf("stop_gradient"), labels.node.value)
        labels.node = labels.node.with_changes(value=stopped)
        message = "gradients now reach the labels; tf.stop_gradient keeps them out, as before"
        call.context.report(call.original, "changed", "label-gradient", message)


@on_call("tf.nn.softmax_cross_entropy_with_logits_v2")
def open_label_gradient(call: Call) -> None:
    # Its native name is the old name of the form that stops the gradient.
    call.context.effects.needs_pragma |= call.native


@on_call(
    "tf.nn.embedding_lookup",
    "tf.nn.embedding_lookup_sparse",
    "tf.nn.nce_loss",
    "tf.nn.sampled_softmax_loss",
)
def sharded_embedding(call: Call) -> None:
    if not call.native or call.version == V2:
        return
    form = call.value("params", "weights").form
    strategy = call.get("partition_strategy")
    is_div = strategy and getattr(strategy.node.value, "evaluated_value", None) == "div"
    if is_div or form in ("tensor", "array"):
        call.drop("partition_strategy")
        call.context.effects.needs_pragma |= form not in ("tensor", "array")
    elif form == "list" or strategy:
        raise NoEquivalentError("ids are dealt to shards in another order")
    else:
        message = "right for one table; for a list of shards, use the function in tf.compat.v1"
        call.report("check", "sharded-embedding", message)


@on_call(
    "tf.nn.seq2seq.sequence_loss",
    "tf.nn.seq2seq.sequence_loss_by_example",
    "tf.nn.seq2seq.model_with_buckets",
)
def loss_function_order(call: Call) -> None:
    if call.version == V0 and (loss := call.get("softmax_loss_function")):
        adapted = call_of(call.context.spell("inline.logits_first"), loss.node.value)
        loss.node = loss.node.with_changes(value=adapted)
        message = "softmax_loss_function is still given the logits first, as in 0.12"
        call.context.report(call.original, "changed", "callback-arguments", message)


@on_call("tf.losses.mean_pairwise_squared_error")
def eager_pairwise_error(call: Call) -> None:
    if call.is_old_text and call.context.plan.is_native:
        message = "this loss gives other numbers when it runs eagerly; use --target compat"
        call.report("check", "numbers-changed", message)
