"""Choose the helpers that make ``tf_keras`` allow and compute what an older Keras did."""

import re
from typing import NamedTuple

import libcst as cst

from ...catalog.api import V2
from ...rewrite.context import Context
from ...rewrite.rule import on_node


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
        r"(\.(non_)?trainable_weights|(?<!\bself)\.name) *\+?=(?!=)"
        r"|class \w+\([\w.]*(Layer|Recurrent)\):(?s:.{0,5000}?)self\.name *=(?!=)",
        "let this be set",
    ),
    _Patch("_take_shape_of_weight_first", r"\.add_weight\(\s*[(\[]", "took the shape first"),
    _Patch(
        "_restore_loss_names",
        r"""["']cosine_proximity["']|(loss|metrics) *= *\[?["']cosine["']""",
        "had this loss",
    ),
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
_CLIPS = r"[(, ]clip(norm|value)="
_CROSS_ENTROPY = r"[cC]rossentropy\b"
_AS_GIVEN = _Patch(
    "_take_outputs_as_given", _CROSS_ENTROPY, "did not look behind every activation for logits"
)
_MASKED_AS_ZEROS = _Patch(
    "_average_over_masked_steps_too",
    r"\bmask_zero *=(?! *False)|\bMasking\(",
    "counted masked steps in a loss's mean",
)
_UNMASKED_SOFTMAX = _Patch(
    "_ignore_masks_in_softmax", r"\bSoftmax\(", "gave a Softmax layer no mask"
)
_UNMASKED_MOMENTS = _Patch(
    "_ignore_masks_in_batch_norm", _MASKED_AS_ZEROS.sign, "gave batch normalization no mask"
)
_HUBER_BY_VALUE = _Patch(
    "_keep_huber_by_value",
    r"\bHuber\([^()]*reduction *=",
    "took no mean over the last axis in a Huber loss",
)
_REPEATED_OUTPUTS = _Patch(
    "_repeat_outputs_when_masked",
    _MASKED_AS_ZEROS.sign,
    "repeated a bidirectional layer's output at masked steps",
)
_MASKED_LAYERS = {_UNMASKED_MOMENTS: "BatchNormalization", _REPEATED_OUTPUTS: "Bidirectional"}
_OF_TENSORFLOW_2_1 = (
    _HUBER_BY_VALUE,
    _REPEATED_OUTPUTS,
    _Patch(
        "_choose_accuracy_by_loss",
        r"""(binary_c|BinaryC)rossentropy(?s:.{0,500}?)["']acc(uracy)?["']""",
        "chose the kind of accuracy by the loss",
    ),
    _Patch("_ignore_clipping", _CLIPS, "did not clip in fit either"),
)
_BY_THE_BATCH = "normalized by the batch also when frozen"
# Each with the first release that needs it.
_NORMALIZATIONS = {
    (0,): _Patch("_normalize_as_keras_2_0", _NORMALIZES, f"{_BY_THE_BATCH}, with a plain variance"),
    (2, 1, 3): _Patch("_normalize_as_keras_2_1_3", _NORMALIZES, f"debiased, and {_BY_THE_BATCH}"),
    (2, 1, 4): _Patch(
        "_normalize_as_keras_2_2",
        _NORMALIZES,
        f"debiased the moving statistics, and {_BY_THE_BATCH}",
    ),
    (2, 3): _Patch("_normalize_as_keras_2_3", _NORMALIZES, _BY_THE_BATCH),
}
_OF_KERAS_2_3 = (_AS_GIVEN, _MASKED_AS_ZEROS, _HUBER_BY_VALUE)
_OF_KERAS_2_2 = (
    _Patch(
        "_weigh_losses_as_keras_2_2",
        r"\b(sample|class)_weight(_mode)? *=",
        "left samples of weight zero out of the mean",
    ),
    _Patch("_clip_probabilities", _CROSS_ENTROPY, "took a cross-entropy of clipped probabilities"),
    _Patch("_keep_hinge_labels", r"\b(squared_)?hinge\b", "did not read a label of 0 as -1"),
)
_OF_KERAS_2_0 = (
    _Patch(
        "_use_smaller_epsilon",
        r"""\b(Ada(m|max|grad|delta)|Nadam|RMSprop)\(|["'](?i:n?ada(m|max|grad|delta)|rmsprop)["']""",
        "had an epsilon of 1e-8",
    ),
)
_OF_STANDALONE_KERAS = (
    _REPEATED_OUTPUTS,
    _UNMASKED_SOFTMAX,
    _Patch(
        "_sum_activity_losses",
        r"activity_regularizer *=(?! *None)|\bActivityRegularization\b",
        "summed an activity's penalty over the batch",
    ),
    _Patch(
        "_name_optimizers_as_keras_2_2",
        r"""^(?!.*\.compile\(|.*\boptimizer=).*["'](?i:adadelta|adagrad|adamax|nadam)["']""",
        "had other defaults for an optimizer of this name",
    ),
    _Patch("_move_every_row", r"\bEmbedding\(", "let momentum move every row"),
    _Patch(
        "_trust_declared_shapes",
        r"\boutput_shape *=|def compute_output_shape\b",
        "took a layer's word for its output's shape",
    ),
    _Patch(
        "_allow_scalar_outputs",
        r"\blambda \w+, *(?P<output>\w+) *: *(?P=output)\b *[,)}\]]|\breturn y_pred *$",
        "took an output that is one number",
    ),
    _Patch("_restore_log_writing", r"\bself\._write_logs\(", "had this method"),
    _Patch(
        "_show_embedding_weights", r"\bembeddings_freq *=(?! *0\b)", "showed these without data"
    ),
    _Patch("_show_validation_data", r"\bself\.validation_data\b(?! *=)", "gave callbacks this"),
    _Patch("_add_losses_as_they_are", r"(?<!\bself)\.add_loss\(", "took any tensor as a loss"),
    _Patch("_restore_metric_tensors", r"\.metrics_tensors\b", "took more metrics in this list"),
    _Patch("_take_batches_as_lists", r"\byield *\[.*,.*\] *$", "took a batch as a list"),
    _Patch("_feed_sparse_matrices", r"\bInput\(.*sparse *= *True", "took SciPy's matrices here"),
    _Patch(
        "_number_layers_from_one",
        r"""["'](dense|conv\w+|\w*pooling\w+|activation|flatten|dropout|lstm|gru|embedding|input"""
        r"""|batch_normalization|concatenate|add|lambda|bidirectional)_\d+["']|by_name *= *True""",
        "numbered its layers from 1",
    ),
    _Patch(
        "_save_weights_as_hdf5",
        r"""(\.save_weights|\bModelCheckpoint)\((?!.*\.h(df)?5["'])""",
        "wrote HDF5 under any name",
    ),
    _Patch(
        "_take_channels_first_anywhere",
        r"""(format|ordering)(\(| *= *)["'](channels_first|th)["']""",
        "took such images on a CPU too",
    ),
    _Patch("_allow_weights_in_lambdas", r"\bLambda\(", "let a Lambda make weights"),
    _Patch(
        "_give_input_layers_one_shape",
        r"layer\w*(\[0\]|\([^()]*\))?\.(in|out)put_shape\b",
        "gave an input layer one shape",
    ),
    _Patch(
        "_count_batches_as_keras_2",
        r"\b(samples_per_epoch|(nb_)?val_samples)=|validation_steps *=[^,/]*/(?!/)",
        "took such a count",
    ),
    _Patch(
        "_keep_moments_by_model",
        r"\.compile\((?s:.{0,200}?)optimizer *= *(?P<shared>[\w.]+) *[,)]"
        r"(?s:.{0,5000}?)optimizer *= *(?P=shared) *[,)]",
        "kept other moments for each model that shares an optimizer",
    ),
    _Patch(
        "_upsample_from_corners",
        r"""\bUpSampling2D\(.*["']bilinear["']""",
        "sampled from the pixels' corners",
    ),
)
# Each with the last release that needs it.
_OF_EAGER_KERAS = {
    _AS_GIVEN: (2, 3),
    _UNMASKED_SOFTMAX: (2, 3),
    _Patch(
        "_accept_other_input_shapes",
        r"\bInput(Layer)?\(|\binput_(shape|dim) *=",
        "took inputs of other shapes than it was told",
    ): (2, 3),
    _Patch("_clip_only_in_minimize", _CLIPS, "did not clip in apply_gradients"): (2, 3),
    _Patch(
        "_give_vectors_a_last_axis",
        r"\.(fit|fit_generator|train_on_batch)\(",
        "made a column of each array with one axis",
    ): (2, 6),
    _MASKED_AS_ZEROS: (2, 9),
    _UNMASKED_MOMENTS: (2, 10),
    _Patch(
        "_find_original_optimizers",
        r"""["'](?i:rmsprop|nadam|adamax|adagrad|adadelta)["']""",
        "had other optimizers under these names",
    ): (2, 10),
}
_LAST_RELEASES = _OF_EAGER_KERAS | dict.fromkeys(_OF_TENSORFLOW_2_1, (2, 1))
_ANY_SIGN = "(?m)" + "|".join(
    patch.sign
    for group in (
        _LOST_MEMBERS,
        _OF_EARLY_KERAS,
        _NORMALIZATIONS.values(),
        _OF_KERAS_2_0,
        _OF_KERAS_2_2,
        _OF_TENSORFLOW_2_1,
        _OF_STANDALONE_KERAS,
        _OF_EAGER_KERAS,
    )
    for patch in group
)


def _is_needless(context: Context, patch: _Patch, found: str) -> bool:
    habits = context.plan.habits
    if patch.helper == "_move_every_row":
        return not habits.uses_lazy_optimizer
    if patch in _MASKED_LAYERS:
        return _MASKED_LAYERS[patch] not in context.code
    if patch.helper in ("_find_original_optimizers", "_use_smaller_epsilon"):
        return not context.survey.keras.is_used
    is_own = found.strip(".(") in habits.own_members
    return is_own or ("proba" in found and "sklearn" in context.code)


@on_node(cst.Module, trigger=_ANY_SIGN)
def patches(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    plan, tree = context.plan, context.tree
    if not plan.uses_legacy_keras or not plan.habits.uses_keras or context.survey.selects_keras:
        return updated
    code = re.sub(r"(?m)^\s*#.*", lambda comment: "\n" * comment[0].count("\n"), context.code)
    wanted = [*_LOST_MEMBERS, *_OF_EARLY_KERAS * plan.has_early_optimizers]
    if context.is_standalone_keras:
        named = plan.named_keras or (2, 2)
        wanted.append(_NORMALIZATIONS[max(first for first in _NORMALIZATIONS if first <= named)])
        wanted += _OF_KERAS_2_3 if plan.is_past_keras_2_2 else _OF_KERAS_2_2
        wanted += (*_OF_KERAS_2_0 * (named < (2, 1, 3)), *_OF_STANDALONE_KERAS)
    elif not plan.is_native:
        wanted += (*_OF_KERAS_2_3, _UNMASKED_SOFTMAX, _UNMASKED_MOMENTS) * context.is_old_code
    elif release := plan.keras_release:
        wanted += (patch for patch, last in _OF_EAGER_KERAS.items() if release <= last)
        wanted += _OF_TENSORFLOW_2_1 * plan.is_before_tensorflow_2_2
    for patch in wanted:
        found = re.search(patch.sign, code, re.MULTILINE)
        if found and not _is_needless(context, patch, found[0]):
            line = code.count("\n", 0, found.start()) + 1
            place = next((n for n in tree.all(cst.Name) if tree.start(n).line >= line), original)
            last = _LAST_RELEASES.get(patch) if plan.is_native else None
            keras = f"until {last[0]}.{last[1]}, Keras" if last else "old Keras"
            message = f"{keras} {patch.then}; {patch.helper}() makes tf_keras do so"
            context.set_up(patch.helper, place, "old-keras", message)
    return updated


@on_node(
    cst.Call,
    when=lambda node: any(each.keyword and each.keyword.value == "reduction" for each in node.args),
    trigger=_HUBER_BY_VALUE.sign,
)
def huber_of_unknown_release(
    context: Context, original: cst.Call, updated: cst.Call
) -> cst.CSTNode:
    plan, called = context.plan, context.bindings.references.get(original.func)
    may_be_early = plan.keras_release == (2, 3) and not plan.is_before_tensorflow_2_2
    if plan.is_native and may_be_early and called and called.name.endswith("keras.losses.Huber"):
        message = (
            "until TensorFlow 2.1, Huber took no mean over the last axis; if it ran on 2.0 or 2.1, "
            "pin that release in requirements.txt and port it again"
        )
        context.report(original, "check", "numbers-changed", message)
    return updated


@on_node(cst.SimpleString, cst.Attribute, trigger=r"(?i)adagrad|per_image_standardization")
def early_tensorflow_2(
    context: Context, original: cst.CSTNode, updated: cst.CSTNode
) -> cst.CSTNode:
    plan = context.plan
    if plan.is_native and V2 in plan.versions and not context.survey.selects_keras:
        match original:
            case cst.SimpleString() if original.raw_value.lower() == "adagrad":
                is_early, then = plan.is_before_tensorflow_2_2, '2.1, "adagrad" started from zero'
            case cst.Attribute(attr=cst.Name("per_image_standardization")):
                is_early = plan.keras_release == (2, 3)
                then = "2.3, per_image_standardization turned integers back into integers"
            case _:
                return updated
        if is_early:
            context.report(original, "check", "numbers-changed", f"from TensorFlow 2.0 to {then}")
    return updated
