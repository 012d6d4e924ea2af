"""PyYAML 6 needs a loader."""

import re

import libcst as cst

from ...analysis.tree import code_of, with_keyword
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_node


@on_node(cst.Call, when=method_named("load", "load_all"), trigger=r"\byaml\.load(_all)?\(")
def yaml_loader(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    owner = cst.ensure_type(original.func, cst.Attribute).value
    if not isinstance(owner, cst.Name) or owner.value != "yaml":
        return updated
    if len(original.args) != 1 or original.args[0].star:
        return updated
    made = [assignment.node for assignment in context.tree.assignments(owner)]
    if not made or not all(re.search(r"^import (.*, *)?yaml\b(?!\.)", code_of(n)) for n in made):
        return updated
    message = "PyYAML now needs a loader; this one was its last default, and runs no code"
    context.report(original, "changed", "arguments", message)
    loader = with_keyword(cst.Arg(cst.parse_expression("yaml.FullLoader")), "Loader")
    return updated.with_changes(args=[*updated.args, loader])
