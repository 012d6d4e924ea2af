"""What Keras 2 (``tf_keras``) and Keras 3 have, and where each keeps an older name.

The tables spell every name as ``keras.…``, whichever package it is reached through.
"""

import re
from functools import cache

from .api import prefixes, table

SHARPNESS_AWARE = "keras.models.experimental.SharpnessAwareMinimization"
_BUNDLED = re.compile(r"tf\.(compat\.v[12]\.|python\.|contrib\.(keras\.(api|python)\.)?)?keras\b")
_EARLY_LAYERS = re.compile(r"(?<=\.layers)\.experimental(\.preprocessing)?\b")
_BACKEND = re.compile(r"keras\.backend\.(?:tensorflow_backend\.)?(\w+)")
# Layers take these through **kwargs, so no signature shows them.
_LAYER_KEYWORDS = {
    "2": {"input_shape", "input_dim", "input_length", "batch_input_shape", "batch_size"}
    | {"weights", "activity_regularizer", "autocast", "implementation", "fused", "renorm"},
    "3": {"input_shape", "input_dim", "implementation", "alpha"},
}
# Where to look, in this order, for a name whose own module is gone.
_HOMES = ("layers", "models", "utils", "backend", "optimizers", "preprocessing.image", "callbacks")


def plain_name(name: str) -> str | None:
    """Return ``keras.…`` for a name in any Keras, and None for any other name."""
    if match := _BUNDLED.match(name):
        return "keras" + name[match.end() :]
    return name if name.partition(".")[0] == "keras" else None


def is_model_part(name: str) -> bool:
    """TensorFlow keeps a stale private Keras, whose models neither train nor fit another Keras."""
    return bool(re.search(r"keras(\.(layers|models|optimizers|callbacks)\b|$)", name))


def through_backend(name: str) -> str:
    """Standalone Keras' backend gave away what it had imported, as in ``K.tf.where``."""
    match = _BACKEND.match(name)
    module = match and table("renames")["backend_imports"].get(match[1])
    return module + name[match.end() :] if match and module else name


def has(name: str, *variants: str) -> bool:
    """Tell whether a name resolves in these tables, as far down as they list members."""
    for prefix in prefixes(name.partition(".__")[0]):
        if rows := [table("keras")[v][prefix] for v in variants if prefix in table("keras")[v]]:
            return prefix == name.partition(".__")[0] or "module" not in rows
    return False


def _class_name(name: str) -> str:
    """Old Keras had ``adam`` for ``Adam``."""
    module, _, last = name.rpartition(".")
    classes = (known for known in table("renames")["keras_learning_rates"] if known.lower() == last)
    return f"{module}.{next(classes, last)}" if module == "keras.optimizers" else name


@cache
def in_keras3(name: str, is_bundled: bool) -> str | None:
    """Return where Keras 3 has a Keras 2 name."""
    name = _class_name(re.sub(r"(?<=\.optimizers)\.(legacy|experimental)\b", "", name))
    name = _EARLY_LAYERS.sub("", name)
    is_private = name.startswith(("keras.src", "keras.api", "keras._"))
    return name if is_private or has(name, "3", *["3-in-tf"] * is_bundled) else None


@cache
def in_keras2(name: str) -> str | None:
    """Return where ``tf_keras`` has a name of Keras 1 or 2."""
    name, moved = _class_name(name), table("renames")["keras_names"]
    if has(name, "2", "2-in-v1") or name.startswith("keras.src"):
        return name
    prefix = next((prefix for prefix in prefixes(name) if prefix in moved), None)
    if prefix and (successor := in_keras2(moved[prefix] + name.removeprefix(prefix))):
        return successor
    last = name.rpartition(".")[2]
    if name.startswith("keras.backend.") or not re.search("^[A-Z]|_", last):
        return None
    return next((f"keras.{h}.{last}" for h in _HOMES if has(f"keras.{h}.{last}", "2")), None)


def keywords(name: str, version: str) -> set[str] | None:
    """Return the keywords that a layer, a callback or a function takes; None if it is not known."""
    name = _EARLY_LAYERS.sub("", name) if version == "3" else name
    listed = set(table("keras")[version].get(name, "?").split())
    if name in ("keras.Model", "keras.models.Model"):
        return {"inputs", "outputs", "name", "trainable", "dtype"}
    if name.startswith("keras.layers.") and "trainable" in listed:
        has_weights = {"weights", "input_length"} if name.endswith(".Embedding") else set()
        return listed | _LAYER_KEYWORDS[version] | has_weights
    return None if listed & {"?", "module", "**"} else listed
