"""Packages that were built on TensorFlow 1 or standalone Keras, and ended with them."""

import libcst as cst

from ...analysis.tree import code_of
from ...catalog import api
from ...rewrite.context import Context
from ...rewrite.rule import on_node

_ENDED = api.table("renames")["ended_packages"]


@on_node(cst.Import, cst.ImportFrom, trigger=rf"\b(tflearn|{'|'.join(_ENDED)})\b")
def ended_package(
    context: Context, original: cst.Import | cst.ImportFrom, updated: cst.CSTNode
) -> cst.CSTNode:
    if isinstance(original, cst.Import):
        paths = [alias.evaluated_name for alias in original.names]
    else:
        paths = [code_of(original.module)] if original.module and not original.relative else []
    for package in {path.partition(".")[0] for path in paths} - context.plan.own_packages:
        if package == "tflearn":
            message = (
                "TFLearn 0.5 needs names that TensorFlow and Pillow dropped, which are put back"
            )
            context.set_up("_mend_tflearn", original, "renamed", message)
            context.needs("tflearn", "tf_keras")
        elif package in _ENDED:
            message = (
                f"{package} was written for an old TensorFlow or Keras; "
                "copy its source into the project, and port it too"
            )
            context.report(original, "check", "import", message)
    return original
