"""Which TensorFlow versions a name or a call can have been written for."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import cache

from ..catalog import api
from ..catalog.api import ANY_VERSION, OLD_VERSIONS, V0, V1, V2, Versions

ONLY_V0: Versions = frozenset({V0})
SINCE_V1: Versions = frozenset({V1, V2})

_INTEGER_NAME = re.compile(r"(^|_)(axis|dim|dimension|num|n)(_|$)")
_LOGITS_NAME = re.compile(r"logit|pred|score|log_input|y_hat", re.IGNORECASE)
_LABELS_NAME = re.compile(r"label|target|true|truth", re.IGNORECASE)


@cache
def name_versions(name: str) -> Versions:
    """Return the versions in which a canonical name resolves; all of them if it is in none."""
    if api.is_within(name, "tfa", "tf.keras.optimizers.legacy", "keras.optimizers.legacy"):
        return frozenset({V2})
    if not api.is_within(name, "tf") or ".__" in name:
        return ANY_VERSION
    if api.is_within(
        name, api.COMPAT, "tf.compat.v2", "tf.keras", "tf.python.keras", "tf.estimator"
    ):
        return SINCE_V1
    if api.is_within(name, *api.PRIVATE):
        return ANY_VERSION if api.exists_today(name) else OLD_VERSIONS
    name = api.symbol_of(name)
    found = frozenset(version for version in ANY_VERSION if api.may_have_had(name, version))
    if api.is_within(name, "tf.contrib"):
        # The dumps cover part of contrib, and it kept changing through 1.x.
        is_new = V1 in found and api.is_within(
            name, "tf.contrib.rnn", "tf.contrib.legacy_seq2seq", "tf.contrib.tpu"
        )
        return found if is_new else OLD_VERSIONS
    if api.is_within(name, "tf.models"):
        return ONLY_V0
    if api.is_within(name, "tf.examples"):
        return OLD_VERSIONS
    if not found and name in api.table("renames")["functions"]:
        return ONLY_V0
    return found or ANY_VERSION


def _is_sequence(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.Tuple | ast.ListComp)


def _is_integer(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp(operand=inner) | ast.BinOp(op=ast.Sub(), right=inner):
            return _is_integer(inner)
        case ast.Constant(value=value):
            return type(value) is int
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return bool(_INTEGER_NAME.search(name))
    return False


def _concat(arguments: Sequence[ast.expr]) -> Versions:
    first, second = arguments[0], arguments[-1]
    if _is_sequence(first) or (_is_integer(second) and not _is_integer(first)):
        return SINCE_V1
    return ONLY_V0 if _is_integer(first) or _is_sequence(second) else ANY_VERSION


def _split(arguments: Sequence[ast.expr]) -> Versions:
    if _is_integer(arguments[0]):
        return ONLY_V0
    is_new = len(arguments) > 2 and (_is_integer(arguments[2]) or _is_sequence(arguments[1]))
    return SINCE_V1 if is_new else ANY_VERSION


def _reverse(arguments: Sequence[ast.expr]) -> Versions:
    items = getattr(arguments[-1], "elts", [])
    if any(isinstance(item, ast.Constant) and isinstance(item.value, bool) for item in items):
        return ONLY_V0
    return SINCE_V1 if items and all(map(_is_integer, items)) else ANY_VERSION


def _cross_entropy(arguments: Sequence[ast.expr]) -> Versions:
    texts = [ast.unparse(argument) for argument in arguments[:2]]
    roles = [(bool(_LOGITS_NAME.search(t)), bool(_LABELS_NAME.search(t))) for t in texts]
    if roles == [(True, False), (False, True)]:
        return ONLY_V0
    return SINCE_V1 if roles == [(False, True), (True, False)] else ANY_VERSION


# What the arguments of a call look like. It counts as evidence, and never overrules a version.
NAMING_TESTS = dict.fromkeys(
    (
        "tf.nn.log_poisson_loss",
        "tf.nn.sigmoid_cross_entropy_with_logits",
        "tf.nn.softmax_cross_entropy_with_logits",
        "tf.nn.sparse_softmax_cross_entropy_with_logits",
        "tf.nn.weighted_cross_entropy_with_logits",
    ),
    _cross_entropy,
)
# What they must be for the call to have run at all.
SHAPE_TESTS: dict[str, Callable[[Sequence[ast.expr]], Versions]] = {
    "tf.concat": _concat,
    "tf.reverse": _reverse,
    "tf.split": _split,
}
# Later versions take a mask for a list of axes, so there its shape proves nothing.
ONLY_TELLING_IN_V0 = frozenset({"tf.reverse"})


def _accepts(signature: api.Signature, positional_count: int, keywords: Sequence[str]) -> bool:
    filled = signature.positional[:positional_count]
    required = {name for name, default in signature.defaults.items() if default is None}
    return (
        positional_count == len(filled)
        and not {"_sentinel", "keyword_required", *keywords}.intersection(filled)
        and (signature.takes_any_keyword or signature.defaults.keys() >= set(keywords))
        and required <= {*filled, *keywords}
    )


def accepting_versions(name: str, positional_count: int, keywords: Sequence[str]) -> Versions:
    """Return the versions whose signature takes these arguments; all with the name if none."""
    versions = name_versions(name)
    signatures = {version: api.old_signature(name, version) for version in versions}
    accepting = frozenset(
        version
        for version, signature in signatures.items()
        if signature is None or _accepts(signature, positional_count, keywords)
    )
    return accepting or versions


def narrow(versions: Versions, *others: Versions) -> Versions:
    """Intersect in order, passing over any set that would leave nothing."""
    for other in others:
        versions = (versions & other) or versions
    return versions


def shape_versions(name: str, arguments: Sequence[ast.expr]) -> Versions:
    if name not in SHAPE_TESTS or len(arguments) < 2:
        return ANY_VERSION
    return SHAPE_TESTS[name](arguments[:2] if name != "tf.split" else arguments)


def call_versions(name: str, call: ast.Call) -> Versions:
    """Return the versions that a call is evidence for."""
    keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
    plain = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    if len(keywords) < len(call.keywords) or len(plain) < len(call.args):
        return narrow(name_versions(name), shape_versions(name, plain))
    versions = accepting_versions(name, len(plain), keywords)
    if versions == ONLY_V0 and name not in SHAPE_TESTS and name not in NAMING_TESTS:
        # Early 1.x still took many arguments that 1.15 does not.
        versions = name_versions(name) & OLD_VERSIONS
    naming = NAMING_TESTS[name](plain) if name in NAMING_TESTS else ANY_VERSION
    return narrow(versions, shape_versions(name, plain), naming)
