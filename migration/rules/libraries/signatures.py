"""Keywords, positions and methods that a library has lost, as the tables list them."""

import libcst as cst

from ...catalog import api, libraries
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_call, on_node

# Each lost method's successor, and the packages whose objects have it.
_METHODS = {"tostring": ("tobytes", ("np", "tf")), "isAlive": ("is_alive", ("threading",))}


@on_call()
def keyword_only_arguments(call: Call) -> None:
    names = libraries.keyword_only(call.target or "")
    for name, argument in zip(names, [] if call.has_stars else call.positional, strict=False):
        if name != "-":
            call.set(name, argument.node.value, replacing=argument)


@on_call()
def lost_keyword(call: Call) -> None:
    successors = api.table("renames")["library_keywords"]
    for argument in list(call.arguments):
        name = argument.node.keyword.value if argument.node.keyword else ""
        if name not in libraries.lost_keywords(call.target or ""):
            continue
        index = call.arguments.index(argument)
        # The function's first arguments may no longer be named, and newshape has had two names.
        if (name, index) in (("a", 0), ("M", 0), ("newshape", 1)) and len(call.positional) == index:
            argument.node = argument.node.with_changes(
                keyword=None, equal=cst.MaybeSentinel.DEFAULT
            )
            call.report("changed", "arguments", f"{call.name} no longer takes {name} by name")
        elif name in api.table("renames")["ignored_library_keywords"]:
            call.arguments.remove(argument)
        elif name in successors and call.context.plan.libraries and "sklearn" in call.name:
            continue  # The release that the port gets still has it.
        elif name in successors:
            call.set(successors[name], argument.node.value, replacing=argument)
        else:
            call.report("manual", "unknown-keyword", f"{call.name} no longer has {name}")


@on_node(cst.Call, when=method_named(*_METHODS), trigger=r"\.(tostring|isAlive)\(\)")
def lost_method(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    member = cst.ensure_type(original.func, cst.Attribute)
    old = member.attr.value
    new, packages = _METHODS[old]
    is_theirs = any(api.is_within(name, *packages) for name in context.used_names)
    if original.args or not is_theirs:
        return updated
    if not context.may_edit_member(member, packages, f"call .{new}()"):
        return updated
    context.report(original, "changed", "renamed", f".{old}() is now .{new}()")
    return updated.with_changes(func=updated.func.with_changes(attr=cst.Name(new)))
