"""Keywords that no version of the function had."""

from ...catalog import api, keras
from ...rewrite.calls import Call
from ...rewrite.rule import on_call


@on_call()
def unknown_keyword(call: Call) -> None:
    if call.signature is None or keras.plain_name(call.name):
        return
    found = [api.old_signature(call.name, version) for version in api.ANY_VERSION]
    signatures = [s for s in (*found, call.new_signature()) if s]
    if any(signature.takes_any_keyword for signature in signatures):
        return
    known = {name for signature in signatures for name in signature.defaults}
    synonyms = api.table("renames")["parameters"]
    for argument in call.arguments:
        name = argument.parameter
        if name and name not in known and synonyms.get(name) not in known:
            guess = api.nearest(name, sorted(known))
            hint = (
                f"did you mean {guess}?"
                if guess
                else f"it takes {', '.join(call.signature.defaults)}"
            )
            call.report("manual", "unknown-keyword", f"{call.name} never had {name}; {hint}")


@on_call()
def unknown_keras_keyword(call: Call) -> None:
    name = keras.plain_name((call.target or "").removeprefix("tf_"))
    version = "2" if call.context.plan.uses_legacy_keras else "3"
    known = keras.keywords(name, version) if name else None
    if (
        not name
        or known is None
        or call.context.survey.selects_keras
        or ".v1." in call.reference.name
    ):
        return
    # What the other Keras has is reported as needing it.
    known |= (keras.keywords(name, "2") or set()) if version == "3" else set()
    for argument in call.arguments:
        if argument.node.keyword and (given := argument.node.keyword.value) not in known:
            guess = api.nearest(given, sorted(known))
            hint = f"; did you mean {guess}?" if guess else ""
            call.report(
                "manual", "unknown-keyword", f"Keras {version}'s {name} has no {given}{hint}"
            )
