"""The preprocessing layers of TensorFlow 2.1 to 2.5, from before they left ``experimental``."""

import libcst as cst

from ...catalog import api, keras
from ...rewrite.calls import Call
from ...rewrite.rule import on_call

_HOME = "keras.layers.experimental.preprocessing."


@on_call()
def lookup_defaults(call: Call) -> None:
    """Until 2.6 a lookup kept index 0 for a mask, so every other index was one higher."""
    layer = (keras.plain_name(call.reference.name) or "").removeprefix(_HOME)
    row = api.table("renames")["early_lookups"].get(layer)
    if not row or call.context.survey.selects_keras:
        return
    for old, new in row["keywords"].items():
        if argument := call.get(old):
            call.set(new, argument.node.value, replacing=argument)
    if call.get("mask_token") or len(call.positional) > 2:
        return
    message = f"until TensorFlow 2.6, {layer} had mask_token={row['mask']}, which took index 0"
    if call.has_stars:
        call.report("check", "keras-defaults", f"{message}; pass it if the code is that old")
        return
    call.set("mask_token", cst.parse_expression(row["mask"]))
    call.report("check", "keras-defaults", f"{message}; it is kept, so delete it for later code")
