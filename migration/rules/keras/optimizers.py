"""Keras 2 optimizers: Keras 3 rejects ``lr`` and ignores ``decay``."""

import re

import libcst as cst

from ...analysis.tree import code_of, with_keyword
from ...analysis.values import argument_of
from ...catalog import api, keras
from ...rewrite.calls import Argument, Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, method_named, on_call, on_node
from ...rewrite.successors import ADDONS

_OPTIMIZER = re.compile(rf"(tf|tf\.keras|keras|{ADDONS})\.optimizers\.([A-Z]\w+)")
_OF_GRAPHS = "tf_keras.src.optimizers.optimizer_v1"  # standalone Keras' classes, nearly unchanged
# In Keras 2's original classes epsilon was added after the square root; now it is under it.
_MOVED_EPSILON = ("Adagrad", "RMSprop")


def _constant(argument: Argument | None) -> object:
    node = argument.node.value if argument else None
    return getattr(node, "evaluated_value", node and code_of(node))


def _decay_to_schedule(call: Call, decay: Argument, rate: Argument | None, optimizer: str) -> None:
    default = api.table("renames")["keras_learning_rates"].get(optimizer)
    given = call.context.values.definition(rate.original) if rate and rate.original else None
    is_schedule = isinstance(given, cst.Call) and call.context.values.of(given).form != "number"
    if is_schedule or (rate is None and default is None):
        message = (
            "Keras 3 ignores decay; divide the learning rate by 1 + decay * step in a schedule"
        )
        call.report("manual", "keras-decay", message)
        return
    module = (call.target or "").rpartition(".")[0].replace(ADDONS, "keras")
    schedule = cst.Call(
        call.context.spell(f"{module}.schedules.InverseTimeDecay", call.reference),
        [
            cst.Arg(rate.node.value if rate else cst.Float(repr(default))),
            with_keyword(cst.Arg(cst.Integer("1")), "decay_steps"),
            with_keyword(cst.Arg(decay.node.value), "decay_rate"),
        ],
    )
    if rate:
        rate.node = rate.node.with_changes(value=schedule)
        call.arguments.remove(decay)
    else:
        call.set("learning_rate", schedule, replacing=decay)
    call.report(
        "changed", "keras-decay", "Keras 3 ignores decay; InverseTimeDecay does what it did"
    )
    names = {name.value for name in call.context.tree.all(cst.Name)}
    if names & {"ReduceLROnPlateau", "LearningRateScheduler", "set_value"}:
        call.report("check", "keras-decay", "a learning rate that is a schedule cannot be set")


@on_call()
def keras2_arguments(call: Call) -> None:
    match = _OPTIMIZER.fullmatch(call.target or "")
    is_addons = api.is_within(call.target or "", ADDONS)
    if not match or not (is_addons or call.context.successors.uses_keras3_for(call.reference.name)):
        return
    optimizer, call.signature = match[2], None
    for argument in call.arguments:
        argument.parameter = argument.node.keyword.value if argument.node.keyword else None
    positional = call.positional
    is_keras2 = ".legacy." in call.reference.name or call.get("lr", "decay")
    if is_keras2 and optimizer in _MOVED_EPSILON:
        message = (
            f"Keras 3's {optimizer} adds epsilon under the root, which matters for tiny gradients"
        )
        call.report("check", "keras-epsilon", message)
    if is_keras2 and len(positional) > 3 and optimizer in ("SGD", "RMSprop", "Adagrad", "Adadelta"):
        call.report(
            "check", "keras-arguments", "the order of the later arguments changed; name them"
        )
    if old := call.get("lr"):
        # Keras 2 let lr win over learning_rate.
        call.drop("learning_rate")
        call.set("learning_rate", old.node.value, replacing=old)
    if _constant(call.get("epsilon")) == "None":
        call.drop("epsilon")
    if _constant(call.get("schedule_decay")) == 0.004 or _constant(call.get("decay")) == 0:
        call.drop("schedule_decay" if call.get("schedule_decay") else "decay")
    if call.get("schedule_decay") or (optimizer == "Nadam" and call.get("decay")):
        call.report(
            "manual", "keras-decay", "Keras 3's Nadam has no setting for its momentum decay"
        )
    elif decay := call.get("decay"):
        first = positional[0] if positional and optimizer not in ("AdamW", "SGDW") else None
        _decay_to_schedule(call, decay, call.get("learning_rate") or first, optimizer)


@on_node(cst.Attribute, when=attribute_named("lr"))
def learning_rate_attribute(
    context: Context, original: cst.Attribute, updated: cst.Attribute
) -> cst.CSTNode:
    if not any(map(context.successors.uses_keras3_for, context.used_names)):
        return updated
    owner = context.values.definition(original.value)
    if isinstance(owner, cst.Attribute) and owner.attr.value == "optimizer":
        # A model's optimizer, or a callback's.
        holder = owner.value
        if code_of(holder) == "self.model" and not context.values.sources(holder):
            holder = cst.ensure_type(holder, cst.Attribute).value
        origin = context.receivers.origin(holder)
        if origin is None and code_of(holder).endswith("model"):
            is_optimizer = context.may_edit_member(original, (), "write .learning_rate")
        else:
            is_optimizer = api.is_framework(origin or "") and code_of(owner.value) != "self"
    else:
        is_optimizer = False
    made = context.receivers.origin(original.value) or ""
    if not is_optimizer and (".optimizers." not in made or code_of(owner) == "self"):
        return updated
    context.report(original, "changed", "renamed", ".lr is now .learning_rate")
    return updated.with_changes(attr=cst.Name("learning_rate"))


@on_node(cst.ClassDef, when=lambda node: bool(node.bases))
def optimizer_subclass(
    context: Context, original: cst.ClassDef, updated: cst.ClassDef
) -> cst.CSTNode:
    bases = [context.bindings.references.get(base.value) for base in original.bases]
    methods = {line.name.value for line in original.body.body if isinstance(line, cst.FunctionDef)}
    names = [base.name for base in bases if base and keras.plain_name(base.name)]
    is_standalone = "get_updates" in methods and any(name.startswith("keras") for name in names)
    if is_standalone and context.plan.uses_legacy_keras and not context.plan.is_native:
        context.report(original, "changed", "keras-subclass", "its base is now the one for graphs")
        ported = [
            base.with_changes(value=context.spell(f"{_OF_GRAPHS}.{found.name.split('.')[-1]}"))
            if found and found.name in names
            else base
            for base, found in zip(updated.bases, bases, strict=True)
        ]
        return updated.with_changes(bases=ported)
    if is_standalone:
        message = "no Keras of today calls get_updates(); write build() and update_step() instead"
        context.report(original, "manual", "keras-subclass", message)
    elif methods & {"get_updates", "_resource_apply_dense", "_create_slots"} and any(
        map(context.successors.uses_keras3_for, names)
    ):
        message = "Keras 3 calls build() and update_step(), and never this class's Keras 2 methods"
        context.report(original, "manual", "keras-subclass", message)
    return updated


@on_call()
def addons_on_keras2(call: Call) -> None:
    if api.is_within(call.target or "", ADDONS) and call.context.plan.uses_legacy_keras:
        message = (
            "tf_keras refuses this optimizer, which is for Keras 3; pass --keras 3, "
            "or use one of tf.keras.optimizers"
        )
        call.report("manual", "keras-2", message)


@on_node(cst.Call, when=method_named("get_updates"), trigger="get_updates")
def updates_with_constraints(
    context: Context, original: cst.Call, updated: cst.Call
) -> cst.CSTNode:
    """Until Keras 2.0.7 the arguments were the weights, their constraints and the loss."""
    weights, constraints, loss = (
        argument_of(updated, *place) for place in enumerate(("params", "constraints", "loss"))
    )
    member = cst.ensure_type(original.func, cst.Attribute)
    if not (weights and constraints and loss and context.plan.habits.uses_standalone_keras):
        return updated
    if not context.may_edit_member(member, ("keras",), "pass the loss and then the weights"):
        return updated
    # Keras 2.2 ignored the constraints here, since each weight carries its own.
    context.report(original, "changed", "arguments", "get_updates takes the loss and the weights")
    named = {"loss": loss, "params": weights}
    return updated.with_changes(args=[with_keyword(cst.Arg(v), k) for k, v in named.items()])
