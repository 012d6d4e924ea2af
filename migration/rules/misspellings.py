"""Keywords that no version of the function had."""

from .. import api
from ..calls import Call
from .registry import on_call


@on_call("*")
def unknown_keyword(call: Call) -> None:
    if call.signature is None:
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
