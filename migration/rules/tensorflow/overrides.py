"""Subclasses that override a private method which has changed since 1.15."""

import libcst as cst

from ...catalog import api, keras
from ...catalog.api import V0, V2
from ...rewrite.context import Context
from ...rewrite.rule import on_node


def _changed_methods(base: str) -> dict[str, str | None]:
    table = api.table("methods")
    if plain := keras.plain_name(base):
        base = "tf." + (keras.in_keras2(plain) or plain).replace(
            "keras.Model", "keras.models.Model"
        )
    is_layer = api.is_within(
        base, "tf.layers", "tf.nn.rnn_cell", "tf.keras.layers", "tf.keras.models"
    )
    return (table["tf.keras.layers.Layer"] if is_layer else {}) | table.get(base, {})


@on_node(cst.FunctionDef, when=lambda node: node.name.value.startswith("_"))
def private_override(
    context: Context, original: cst.FunctionDef, updated: cst.FunctionDef
) -> cst.CSTNode:
    owner = context.tree.parents.get(context.tree.parents[original])
    versions, name = context.plan.versions, original.name.value
    is_old = versions not in ({V0}, {V2}) or context.survey.imports_compat
    if not isinstance(owner, cst.ClassDef) or not is_old:
        return updated
    origins = (context.receivers.origin(base.value) for base in owner.bases)
    bases = [api.public_name(api.without_compat(origin)) for origin in origins if origin]
    base = next((base for base in bases if name in _changed_methods(base)), None)
    if base is None or (V2 in versions and not context.plan.uses_legacy_keras):
        return updated
    added, parameters = _changed_methods(base)[name], updated.params
    if added is None:
        is_called = f"self.{name}(" in context.code
        if not is_called and not context.survey.imports_compat:
            message = f"{base} no longer calls {name} as it did; move this code to a public method"
            context.report(original, "check", "private-method", message)
        return updated
    wanted = cst.ensure_type(cst.parse_expression(f"lambda {added}: 0"), cst.Lambda).params.params
    present = {parameter.name.value for parameter in parameters.params}
    missing = [parameter for parameter in wanted if parameter.name.value not in present]
    if not missing or parameters.star_kwarg:
        return updated
    message = f"{base} may now call {name} with {added}, which the override accepts and ignores"
    context.report(original, "changed", "private-method", message)
    return updated.with_changes(
        params=parameters.with_changes(params=[*parameters.params, *missing])
    )
