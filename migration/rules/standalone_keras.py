"""What standalone Keras allowed or computed, and ``tf_keras`` does not."""

import re
from typing import NamedTuple

import libcst as cst

from ..analysis.tree import call_of, code_of
from ..catalog import api
from ..rewrite.calls import Call
from ..rewrite.context import Context
from ..rewrite.rule import method_named, on_call, on_node


class _Patch(NamedTuple):
    helper: str
    sign: str  # text that shows a file's need of it
    then: str  # what Keras did


# These only allow what would fail, so they suit any project that goes to tf_keras.
_LOST_MEMBERS = (
    _Patch("_restore_class_predictions", r"\.predict_(classes|proba)\(", "had this method"),
    _Patch("_restore_keras_shape", r"\._keras_shape\b", "gave each tensor a _keras_shape"),
    _Patch(
        "_allow_setting_weights_and_names",
        r"(\.(non_)?trainable_weights|layer\w*(\[[^]]*\])?\.name) *\+?=(?!=)"
        r"|class \w+\([\w.]*(Layer|Recurrent)\):(?s:.{0,5000}?)self\.name *=(?!=)",
        "let this be set",
    ),
    _Patch("_take_shape_of_weight_first", r"\.add_weight\(\s*[(\[]", "took the shape first"),
    _Patch("_restore_loss_names", r"""["']cosine_proximity["']""", "had this loss"),
)
_OF_EARLY_KERAS = (
    _Patch(
        "_draw_initial_weights_anew",
        r"^[ \t]*[\w.]+ = [\w.]*(initializers\.\w+|Random(Normal|Uniform)|TruncatedNormal)\(",
        "drew other values at each use of an initializer",
    ),
    _Patch(
        "_augment_as_old_keras",
        r"\b(rotation|(width|height)_shift|shear|zoom)_range *=",
        "shifted an image's height and width, where tf_keras swaps the two",
    ),
)
_NORMALIZES = r"\bBatchNormalization\b|keras\.applications\b"
_OF_KERAS_2_3 = (
    _Patch("_normalize_as_keras_2_3", _NORMALIZES, "normalized by the batch also when frozen"),
)
_OF_KERAS_2_2 = (
    _Patch(
        "_normalize_as_keras_2_2",
        _NORMALIZES,
        "debiased the moving statistics, and normalized by the batch also when frozen",
    ),
    _Patch(
        "_weigh_losses_as_keras_2_2",
        r"\b(sample|class)_weight(_mode)? *=",
        "left samples of weight zero out of the mean",
    ),
)
_OF_STANDALONE_KERAS = (
    _Patch(
        "_sum_activity_losses",
        r"activity_regularizer *=(?! *None)|\bActivityRegularization\b",
        "summed an activity's penalty over the batch",
    ),
    _Patch("_move_every_row", r"\bEmbedding\(", "let momentum move every row"),
    _Patch(
        "_trust_declared_shapes",
        r"\boutput_shape *=|def compute_output_shape\b",
        "took a layer's word for its output's shape",
    ),
    _Patch("_show_validation_data", r"\bself\.validation_data\b(?! *=)", "gave callbacks this"),
    _Patch("_add_losses_as_they_are", r"(?<!\bself)\.add_loss\(", "took any tensor as a loss"),
    _Patch("_restore_metric_tensors", r"\.metrics_tensors\b", "took more metrics in this list"),
    _Patch("_take_batches_as_lists", r"\byield *\[.*,.*\] *$", "took a batch as a list"),
    _Patch("_feed_sparse_matrices", r"\bInput\(.*sparse *= *True", "took SciPy's matrices here"),
)
_ANY_SIGN = "(?m)" + "|".join(
    patch.sign
    for patch in (*_LOST_MEMBERS, *_OF_EARLY_KERAS, *_OF_KERAS_2_2, *_OF_STANDALONE_KERAS)
)


def _is_standalone(context: Context) -> bool:
    plan = context.plan
    is_standalone = plan.uses_legacy_keras and plan.habits.uses_standalone_keras
    return is_standalone and context.is_old_code and not plan.is_native


def _is_needless(context: Context, patch: _Patch, found: str) -> bool:
    habits = context.plan.habits
    if patch.helper == "_move_every_row":
        return not habits.uses_lazy_optimizer
    is_own = found.strip(".(") in habits.own_members
    return is_own or ("proba" in found and "sklearn" in context.code)


@on_node(cst.Module, trigger=_ANY_SIGN)
def patches(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    plan, tree = context.plan, context.tree
    if not plan.uses_legacy_keras or not plan.habits.uses_keras or context.survey.selects_keras:
        return updated
    code = re.sub(r"(?m)^\s*#.*", lambda comment: "\n" * comment[0].count("\n"), context.code)
    wanted = [*_LOST_MEMBERS, *_OF_EARLY_KERAS * plan.has_early_optimizers]
    if _is_standalone(context):
        wanted += _OF_KERAS_2_3 if plan.is_past_keras_2_2 else _OF_KERAS_2_2
        wanted += _OF_STANDALONE_KERAS
    for patch in wanted:
        found = re.search(patch.sign, code, re.MULTILINE)
        if found and not _is_needless(context, patch, found[0]):
            line = code.count("\n", 0, found.start()) + 1
            place = next((n for n in tree.all(cst.Name) if tree.start(n).line >= line), original)
            message = f"old Keras {patch.then}; {patch.helper}() makes tf_keras do so"
            context.set_up(patch.helper, place, "old-keras", message)
    return updated


@on_node(cst.FunctionDef, when=lambda node: node.name.value in ("build", "compute_output_shape"))
def shapes_as_tuples(
    context: Context, original: cst.FunctionDef, updated: cst.FunctionDef
) -> cst.CSTNode:
    owner = context.tree.parents[context.tree.parents[original]]
    if not isinstance(owner, cst.ClassDef) or not _is_standalone(context) or original.decorators:
        return updated
    origins = (context.receivers.origin(base.value) or "" for base in owner.bases)
    if len(original.params.params) != 2 or not any(api.is_within(o, "keras") for o in origins):
        return updated
    context.report(original, "changed", "old-keras", "old Keras gave this method tuples")
    return updated.with_changes(decorators=[cst.Decorator(context.spell("inline.given_tuples"))])


@on_node(cst.Call, when=method_named("pop"), trigger=r"\.layers\.pop\(")
def popped_layer(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    layers = cst.ensure_type(original.func, cst.Attribute).value
    if not code_of(layers).endswith(".layers") or not _is_standalone(context):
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
    if not order or not is_standalone or not _is_standalone(call.context):
        return
    for name, argument in zip(order.split(), call.positional[1:], strict=False):
        call.set(name, argument.node.value, replacing=argument)
    if norm := call.get("clipnorm"):
        call.set("global_clipnorm", norm.node.value, replacing=norm)
        call.report("changed", "old-keras", "clipnorm was the norm of all gradients together")
