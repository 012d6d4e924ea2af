"""A recording's named arrays, and how they are paired with another's."""

import re

import numpy as np

SKETCH = 64  # values


def is_statistic(name):
    return last_name(name).startswith("moving")


def entry(name, value, place, **more):
    return dict(more, name=name, value=np.array(value), place=place or "")


def dense(gradient, shape):
    if not hasattr(gradient, "indices"):
        return np.asarray(gradient)
    values = np.asarray(gradient.values)
    whole = np.zeros(shape, values.dtype)
    np.add.at(whole, np.asarray(gradient.indices), values)
    return whole


def sample(value, count):
    return np.ravel(value)[:: 1 + np.size(value) // count]


def sketch(value):
    """Describe an array well enough to tell how its values were drawn."""
    few = sample(value, SKETCH + 1).astype(float).tolist()
    mean, deviation = (float(each(value, dtype=float)) for each in (np.mean, np.std))
    return dict(size=int(np.size(value)), mean=mean, deviation=deviation, sample=few)


def flattened(nested):
    if isinstance(nested, dict):
        nested = list(nested.values())
    if isinstance(nested, (list, tuple)):
        return [leaf for part in nested for leaf in flattened(part)]
    return [nested]


def last_name(name):
    return re.sub(r"([_#]\d+)+$", "", name.rpartition("/")[2])


def is_close(old, new):
    return np.allclose(old, new, 1e-3, 1e-6)


def paired(old, new):
    """Pair variables by name. Those that were renamed go by their kind, shape and order."""

    def kind(entry):
        last = last_name(entry["name"])
        is_telling = entry["trained"] or last.startswith(("moving", "running"))
        return is_telling and last

    def unnumbered(entry):
        return re.sub(r"[_#]\d+(?=/|#|$)", "", entry["name"])

    old, new, pairs = list(old), list(new), []
    keys = [unnumbered, kind, lambda entry: entry["trained"]]
    # Standalone Keras numbered its layers from 1, so equal names may belong to different layers.
    names = [set(entry["name"] for entry in side if entry["trained"]) for side in (old, new)]
    if names[0] <= names[1] or names[1] <= names[0]:
        keys.insert(0, lambda entry: entry["name"])
    for key in keys:
        waiting = {}
        for entry in old:
            waiting.setdefault((key(entry), entry["value"].shape), []).append(entry)
        for entry in new:
            partners = key(entry) and waiting.get((key(entry), entry["value"].shape))
            if partners:
                pairs.append((partners.pop(0), entry))
        taken = set(id(entry) for pair in pairs for entry in pair)
        old, new = ([entry for entry in side if id(entry) not in taken] for side in (old, new))
    return pairs, old, new


def paired_inputs(old, new):
    """Placeholders have no telling names, so those of one type and rank go by their order."""
    waiting = {}
    for each in old:
        waiting.setdefault((each["value"].dtype, each["value"].ndim), []).append(each)
    for each in new:
        partners = waiting.get((each["value"].dtype, each["value"].ndim))
        if partners:
            yield partners.pop(0), each
