"""Which variables are matrices, and along which axes, told from their paths and shapes alone."""

import dataclasses
import re
import warnings
from collections.abc import Sequence

from ..types import Variable
from .groups import Group, Settings, resolve
from .matrix_axes import Axes, MatrixView
from .selection import Where, path_of

_KERNEL = r"kernel(_[ab])?$"
_NO_MATRIX = (
    r"bias|embed|token|"
    r"(^|_)(beta|gamma|alpha|scale|offset|cls|pos|positions?|positional|table)(_|$)"
)
_DEPTHWISE = r"depthwise(?!.*pointwise)|dw_?conv|(^|_)dw(_|/)"
_INTO_HEADS = r"query|key|value|(^|_)(q|k|v|kv|qkv)(_|$)"
_OUT_OF_HEADS = r"output|(^|_)(o|out)(_|$)"


def _names(variable: Variable) -> tuple[str, str]:
    """The names of the variable's layer and of the variable."""
    layer, name = f"/{path_of(variable)}".lower().split("/")[-2:]
    return layer, name


def is_no_matrix(variable: Variable) -> bool:
    """Whether this is a vector, a table, a token or a depthwise kernel, whatever its rank."""
    shape, (layer, name) = tuple(variable.shape), _names(variable)
    if len(shape) < 2:
        return True
    if not re.search(_KERNEL, name):
        is_broadcast = len(shape) == 3 and shape[0] == 1
        return is_broadcast or re.search(_NO_MATRIX, name) is not None
    if len(shape) == 2 or name == "pointwise_kernel":
        return False
    # A block that is named for its depthwise convolution may also hold pointwise ones.
    is_named_so = shape[:-2] != (1, 1) and re.search(_DEPTHWISE, f"{layer}/{name}") is not None
    return is_named_so or shape[-1] == 1


def _recognized_axes(variable: Variable) -> tuple[Axes, Axes] | None:
    shape, (layer, name) = tuple(variable.shape), _names(variable)
    last = len(shape) - 1
    if last == 1:
        return (0,), (1,)
    if last == 2 and "expert" in f"{layer}/{name}":
        return (1,), (2,)
    if re.search("conv.*transpose|deconv", layer):
        return (*range(last - 1), last), (last - 1,)
    if "conv" in layer or name == "pointwise_kernel" or (last > 2 and re.search(_KERNEL, name)):
        return tuple(range(last)), (last,)
    if last == 2 and re.search(_INTO_HEADS, layer):
        has_heads_first = shape[1] > max(shape[0], shape[2])  # As in Gemma.
        return ((1,), (0, 2)) if has_heads_first else ((0,), (1, 2))
    if last == 2 and re.search(_OUT_OF_HEADS, layer):
        return (0, 1), (2,)
    return None


def resolve_with_matrices(groups: Sequence[Group], variables: Sequence[Variable]) -> list[Settings]:
    """Return each variable's settings, in which exactly the matrices have `layer_adaptation`."""
    others = Group(Where(is_no_matrix), layer_adaptation=False)
    settings = resolve([others, *groups], variables)
    return [_with_view(v, own) for v, own in zip(variables, settings, strict=True)]


def _with_view(variable: Variable, settings: Settings) -> Settings:
    shape = tuple(variable.shape)
    if not settings.layer_adaptation or (len(shape) < 2 and not settings.matrix_axes):
        return dataclasses.replace(settings, layer_adaptation=False)
    return dataclasses.replace(settings, matrix=view_of(variable, settings))


def view_of(variable: Variable, settings: Settings) -> MatrixView:
    """A variable of two axes or more as matrices, along the axes that its group or name tells."""
    shape, last = tuple(variable.shape), len(variable.shape) - 1
    axes = settings.matrix_axes or _recognized_axes(variable) or (tuple(range(last)), (last,))
    view = MatrixView.of(path_of(variable), shape, axes, settings.matrix_parts)
    return dataclasses.replace(view, block=settings.matrix_block)


def is_guessed(variable: Variable, settings: Settings) -> bool:
    """Whether the variable is a matrix whose axes neither a group nor its name tells."""
    return bool(settings.matrix) and not (settings.matrix_axes or _recognized_axes(variable))


def warn_of_guesses(variables: Sequence[Variable], settings: Sequence[Settings]) -> None:
    guessed = [
        f"{path_of(variable)!r} {tuple(variable.shape)}"
        for variable, own in zip(variables, settings, strict=True)
        if own.lr_multiplier and is_guessed(variable, own)
    ]
    if guessed:
        more = f" and {len(guessed) - 5} more" if len(guessed) > 5 else ""
        warnings.warn(
            f"The input and output axes of {', '.join(guessed[:5])}{more} are not known, so the "
            "last axis is taken as the outputs and all others as the inputs. Pass "
            "`groups=tf_optzoo.matrix_groups(model)`, or a `Group` with `matrix_axes`.",
            stacklevel=2,
        )
