"""What h5py 3 removed: a dataset's ``.value``, and writing as the default mode."""

import re

import libcst as cst

from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, on_call, on_node


@on_node(cst.Attribute, when=attribute_named("value"), trigger=r"h5py")
def dataset_value(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    if context.receivers.root(original.value) != "h5py.File":
        return updated
    context.report(original, "changed", "renamed", "a dataset's .value is now [()]")
    everything = cst.SubscriptElement(cst.Index(cst.Tuple([])))
    return cst.Subscript(updated.value, [everything], lpar=updated.lpar, rpar=updated.rpar)


@on_call("h5py.File")
def file_mode(call: Call) -> None:
    """Until h5py 3, a file with no mode was opened for writing, and made if need be."""
    is_written = re.search(r"\.create_(dataset|group)\(", call.context.code)
    if call.context.has_old_libraries and is_written and len(call.arguments) == 1:
        call.set("mode", cst.SimpleString('"a"'))
