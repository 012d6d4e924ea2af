"""Keras 1 and standalone Keras 2 code, on its way to ``tf_keras``."""

import re

import libcst as cst

from ...analysis.keras_era import is_keras1_convolution
from ...analysis.tree import call_of, code_of, with_keyword
from ...catalog import api, keras
from ...catalog.api import V2
from ...rewrite.calls import Argument, Call
from ...rewrite.context import Context
from ...rewrite.rule import function_named, method_named, on_call, on_node

KERAS = ("keras", "tf")
_DATA_FORMATS = {"tf": '"channels_last"', "th": '"channels_first"', "default": "None"}
_METHOD_KEYWORDS = {"nb_epoch": "epochs", "nb_worker": "workers", "max_q_size": "max_queue_size"}
_METHOD_KEYWORDS["pickle_safe"] = "use_multiprocessing"
_COUNTED_IN_SAMPLES = ("samples_per_epoch", "nb_val_samples", "val_samples")
_LOST_KEYWORDS = (*_COUNTED_IN_SAMPLES, "show_accuracy")
_COUNTS_STEPS = r"keras\..*\.(Adam|Adamax|Nadam)"
_EARLY_STEPS = (
    "Keras 2.2's Adam and its kin could count the first step as the second, so the first steps "
    "may differ by a third"
)


def _keras2_name(call: Call) -> str | None:
    """Return the ``keras.…`` name that a call has in Keras 2, if that is where it goes."""
    is_ported = call.context.plan.uses_legacy_keras and not call.context.survey.selects_keras
    return keras.plain_name((call.target or "").removeprefix("tf_")) if is_ported else None


def _join_kernel_size(call: Call, height: Argument, width: Argument) -> None:
    size = cst.Tuple([cst.Element(height.node.value), cst.Element(width.node.value)])
    call.arguments.remove(width)
    height.node = height.node.with_changes(value=size)
    if height.node.keyword:
        call.set("kernel_size", size, replacing=height)
    call.report("changed", "keras-arguments", "Keras 1 took a kernel's height and width apart")


@on_call()
def keras1_arguments(call: Call) -> None:
    successor = _keras2_name(call)
    if not successor or not (known := keras.keywords(successor, "2")):
        return
    positional, old_names = call.positional, api.table("renames")["keras1_keywords"]
    is_standalone = call.reference.name.startswith("keras")
    if is_standalone and V2 not in call.context.plan.versions:
        is_pair = any(isinstance(a.node.value, cst.Tuple | cst.List) for a in positional)
        if is_keras1_convolution(successor, len(positional)) and not is_pair:
            _join_kernel_size(call, positional[1], positional[2])
    if (height := call.get("nb_row")) and (width := call.get("nb_col")):
        _join_kernel_size(call, height, width)
    if (
        (mode := call.get("mode"))
        and successor.endswith("Normalization")
        and code_of(mode.node.value) == "0"
    ):
        call.drop("mode")
    if successor.endswith("Enqueuer"):
        call.drop("wait_time")  # how often it polled its queue
    for argument in call.arguments:
        old = argument.parameter or ""
        new = next((name for name in old_names.get(old, ()) if name in known), None)
        if new and old not in known and argument.node.keyword:
            value = argument.node.value
            if old == "dim_ordering" and (text := _DATA_FORMATS.get(code_of(value).strip("'\""))):
                value = cst.parse_expression(text)
            if old.endswith("init") and not isinstance(value, cst.SimpleString):
                value = call_of(call.context.spell("inline.keras1_initializer"), value)
            call.set(new, value, replacing=argument)


@on_node(cst.Module)
def early_steps(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    """One finding a file is enough: it concerns every use of the class alike."""
    references = context.bindings.references.items()
    uses = (node for node, found in references if re.fullmatch(_COUNTS_STEPS, found.name))
    if V2 not in context.plan.versions and (use := next(uses, None)):
        context.report(use, "check", "numbers-changed", _EARLY_STEPS)
    return updated


@on_call()
def input_with_two_shapes(call: Call) -> None:
    """Standalone Keras let the batch's shape win, and tf_keras refuses the two together."""
    if not (_keras2_name(call) or "").endswith(".Input"):
        return
    shape, whole = call.get("shape") or next(iter(call.positional), None), call.get("batch_shape")
    if shape and whole and code_of(whole.node.value) != "None" and len(call.positional) < 2:
        call.arguments.remove(shape)
        call.report("changed", "keras-arguments", "shape was ignored beside batch_shape")


@on_call("keras.backend.batch_dot")
def batch_axes(call: Call) -> None:
    if not _keras2_name(call):
        return
    message = "until Keras 2.2, batch_dot took all but the last two axes for the batch"
    if V2 in call.context.plan.versions:
        call.report("check", "numbers-changed", f"{message}; if so old, pass --from 1.15")
    else:
        call.target = "inline.batch_dot"


@on_call()
def original_optimizer(call: Call) -> None:
    """Only the legacy classes take ``lr`` and ``decay``; the others ignore or refuse them."""
    successor = _keras2_name(call) or ""
    if ".optimizers." not in successor or not call.target:
        return
    legacy = successor.replace(".optimizers.", ".optimizers.legacy.")
    is_late = call.get("weight_decay", "use_ema", "jit_compile") or ".experimental" in call.name
    is_early = call.get("lr", "decay") or (call.context.plan.has_early_optimizers and not is_late)
    if is_early and keras.has(legacy, "2") and api.COMPAT not in call.target:
        call.target = call.target.replace(successor, legacy)
    if (old := call.get("lr")) and not call.get("learning_rate"):
        call.set("learning_rate", old.node.value, replacing=old)


@on_node(cst.Call, when=function_named("getattr"), trigger=r"getattr\([\w.]*optimizers *,")
def optimizer_by_name(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    module = context.receivers.name_of(original.args[0].value) if original.args else None
    is_early = context.plan.has_early_optimizers and not context.survey.selects_keras
    if not (context.plan.uses_legacy_keras and is_early):
        return updated
    if module not in ("keras.optimizers", "tf.keras.optimizers", "tf.optimizers"):
        return updated
    context.report(original, "changed", "old-keras", "the optimizers of Keras 2.10 are now legacy")
    legacy = cst.Attribute(updated.args[0].value, cst.Name("legacy"))
    return updated.with_changes(
        args=[updated.args[0].with_changes(value=legacy), *updated.args[1:]]
    )


@on_call()
def standalone_defaults(call: Call) -> None:
    plan, name = call.context.plan, keras.plain_name(call.reference.name) or ""
    is_guess = plan.guesses_keras and not call.context.survey.selects_keras
    defaults = api.table("renames")["standalone_keras_defaults"].get(name.rpartition(".")[2], {})
    if not defaults or call.has_stars or not (_keras2_name(call) or is_guess):
        return
    if name != call.reference.name:
        # The layers of tf.keras had them through 1.x, and those of compat.v1 still do.
        is_kept = api.COMPAT in (call.target or "") or ".layers." not in name
        if is_kept or plan.versions == {V2} or (V2 in plan.versions and not is_guess):
            return
    given = {argument.parameter for argument in call.arguments}
    given |= {"learning_rate"} if call.positional else set()
    given |= {"recurrent_activation"} if call.context.plan.is_past_keras_2_2 else set()
    missing = {name: value for name, value in defaults.items() if name not in given}
    if not missing:
        return
    listed = ", ".join(f"{name}={value}" for name, value in missing.items())
    if V2 in plan.versions or not _keras2_name(call):
        message = f"until 2.2 Keras had {listed} here; if the code is that old, pass --from 1.15"
        call.report("check", "keras-defaults", message)
        return
    for name, value in missing.items():
        call.set(name, cst.parse_expression(value))
    call.report("changed", "keras-defaults", f"{listed} were the defaults until Keras 2.2")


@on_node(
    cst.Call,
    when=method_named("fit", "fit_generator", "predict_generator", "evaluate_generator"),
)
def training_keywords(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if not context.plan.uses_legacy_keras or not context.plan.habits.uses_keras:
        return updated
    if context.has_helper("_count_batches_as_keras_2"):
        return updated  # An earlier run has seen to these.
    given = {argument.keyword.value for argument in original.args if argument.keyword}
    member = cst.ensure_type(original.func, cst.Attribute)
    if given.isdisjoint((*_METHOD_KEYWORDS, *_LOST_KEYWORDS)):
        return updated
    if not context.may_edit_member(member, KERAS, "give it Keras 2's keywords"):
        return updated
    arguments = []
    for argument in updated.args:
        name = argument.keyword.value if argument.keyword else ""
        if name in _METHOD_KEYWORDS:
            argument = with_keyword(argument, _METHOD_KEYWORDS[name])
            context.report(
                original, "changed", "arguments", f"{name} is now {_METHOD_KEYWORDS[name]}"
            )
        elif name in _COUNTED_IN_SAMPLES and context.is_standalone_keras:
            message = f"{name} is taken as Keras 2 took it, which counts batches and not samples"
            context.report(original, "check", "numbers-changed", message)
        elif name in _LOST_KEYWORDS:
            message = f"Keras 2 has no {name}; it counts in batches, and takes metrics in compile()"
            context.report(original, "manual", "unknown-keyword", message)
        arguments.append(argument)
    return updated.with_changes(args=arguments)


def _compile_argument(context: Context, call: cst.Call, value: cst.BaseExpression) -> cst.CSTNode:
    def is_model() -> bool:
        member = cst.ensure_type(call.func, cst.Attribute)
        return context.may_edit_member(member, KERAS, f"see that {text} means what it did")

    habits, text = context.plan.habits, code_of(value)
    name = text[1:-1].title() if isinstance(value, cst.SimpleString) else ""
    defaults = api.table("renames")["standalone_keras_defaults"].get(name, {})
    is_counting = re.fullmatch(_COUNTS_STEPS, f"keras.optimizers.{name}")
    if is_counting and habits.uses_standalone_keras and is_model():
        context.report(call, "check", "numbers-changed", _EARLY_STEPS)
    if "learning_rate" in defaults and habits.uses_standalone_keras and is_model():
        listed = ", ".join(f"{parameter}={default}" for parameter, default in defaults.items())
        context.report(call, "changed", "keras-defaults", f"{text} meant {listed}")
        function = context.spell(f"tf_keras.optimizers.legacy.{name}")
        return cst.parse_expression(f"{code_of(function)}({listed})")
    for element in getattr(value, "elements", ()) if habits.reads_short_accuracy else ():
        if code_of(element.value)[1:-1] == "accuracy" and is_model():
            message = 'the program reads "acc", under which old Keras logged "accuracy"'
            context.report(call, "changed", "keras-arguments", message)
            return value.deep_replace(element.value, cst.SimpleString('"acc"'))
    return value


@on_node(cst.Call, when=method_named("compile"), trigger=r"\.compile\((?s:.{0,200})(accuracy|ada)")
def compile_strings(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    plan = context.plan
    if not plan.uses_legacy_keras or V2 in plan.versions or context.survey.selects_keras:
        return updated
    arguments = [
        argument.with_changes(value=_compile_argument(context, original, argument.value))
        for argument in updated.args
    ]
    return updated.with_changes(args=arguments)
