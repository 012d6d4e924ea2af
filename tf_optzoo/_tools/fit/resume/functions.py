"""What tells one Python function from another, in any process."""

import contextlib
import dis
import inspect
import itertools
import sys
import types
import zlib
from collections.abc import Iterator
from typing import Any

_LIBRARIES = {"jax", "keras", "numpy", "tensorflow", "tf_optzoo", "torch", *sys.stdlib_module_names}


def is_from_library(module: str | None) -> bool:
    """Whether its code may change with an upgrade, while the user's program stays the same."""
    return (module or "").partition(".")[0] in _LIBRARIES


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, types.CodeType):
            yield from _instructions(instruction.argval)
        else:
            yield instruction


def code_of(code: types.CodeType) -> dict[str, str]:
    """A checksum with no file or line in it. Its key differs where Python's instructions do."""
    steps = [
        (x.opname, sorted(map(repr, x.argval)) if isinstance(x.argval, frozenset) else x.argval)
        for x in _instructions(code)
        if x.opname != "NOP" and x.opcode not in dis.hasjrel
    ]
    version = ".".join(map(str, sys.version_info[:2]))
    return {f"code in Python {version}": f"{zlib.crc32(repr(steps).encode()):08x}"}


def read_by(
    code: types.CodeType, scope: dict[str, Any], enclosed: dict[str, Any]
) -> dict[str, Any]:
    """The values that the code takes from outside, without the counters and logs that it keeps."""
    steps = list(_instructions(code))
    loaded = (x.argval for x in steps if x.opname == "LOAD_GLOBAL")
    values = {name: scope[name] for name in loaded if name in scope} | enclosed
    for step, following in itertools.pairwise(steps):
        grows = following.argval in ("add", "append", "extend")
        is_log = grows and isinstance(values.get(step.argval), list | set)
        if is_log or step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            values.pop(step.argval, None)
    return values


def enclosed_by(function: types.FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has not been assigned yet.
            values[name] = cell.cell_contents
    return values


def inputs_of(function: types.FunctionType) -> dict[str, Any]:
    """Its default arguments, and what it reads from its closure and its module."""
    code = function.__code__
    given = dict(function.__kwdefaults__ or {})
    arguments = reversed(code.co_varnames[: code.co_argcount])
    given.update(zip(arguments, reversed(function.__defaults__ or ()), strict=False))
    return read_by(code, function.__globals__, given | enclosed_by(function))


def arguments_of(value: Any) -> dict[str, Any]:
    """The attributes that are named after an argument of the constructor."""
    own, found = getattr(value, "__dict__", {}), {}
    for kind in type(value).__mro__:
        if kind.__module__.startswith(("keras.", "torch.nn.modules.module")):
            break
        if inspect.isfunction(constructor := vars(kind).get("__init__")):
            for name in inspect.signature(constructor).parameters:
                if name in own or f"_{name}" in own:
                    found[name] = own.get(name, own.get(f"_{name}"))
    return found
