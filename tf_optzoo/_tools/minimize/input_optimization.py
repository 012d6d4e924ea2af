"""Optimizing a tensor, such as an image, instead of a model's weights."""

import contextlib
import csv
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import ops
from tqdm.auto import tqdm

from ..._engine.backends import differentiation
from ..._engine.options import checks as check
from ..._engine.types import Tensor, Tensors, Variable
from ...optimizers import ProjectedGD

__all__ = ["OptimizedInput", "optimize_input"]

Terms: TypeAlias = Mapping[str, Callable[[Tensor], Tensor]] | Callable[[Tensor], Tensors]
_Objective: TypeAlias = Callable[[Tensor], tuple[Tensor, Tensors]]
_Recorder: TypeAlias = Callable[[int, Mapping[str, float], Variable], None]

_finite = check.Number("a finite number", math.isfinite)


@dataclass(frozen=True)
class OptimizedInput:
    """What `optimize_input` returns.

    Attributes:
        input: The last iterate.
        history: Each term's values, before weighting, and their weighted sum under `"total"`.
            Index 0 is the start, and index `i` is after `i` steps.

    Example:
        >>> result = tf_optzoo.optimize_input({"size": keras.ops.sum}, shape=(2,), steps=3)
        >>> len(result.history["size"])
        4
    """

    input: np.ndarray
    history: dict[str, list[float]]


def optimize_input(
    terms: Terms,
    shape: Sequence[int] | None = None,
    *,
    initial: Tensor = None,
    weights: Mapping[str, float] | None = None,
    steps: int = 100,
    learning_rate: float | None = None,
    optimizer: keras.optimizers.Optimizer | str | None = None,
    seed: int | None = None,
    output_dir: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    run_eagerly: bool = False,
    jit_compile: bool = False,
    verbose: bool = True,
) -> OptimizedInput:
    """Optimize a model's input, such as an image, instead of its weights.

    Use it for style transfer, feature visualization or adversarial examples. It finds the tensor
    that minimizes a weighted sum of named terms, and changes no model.

    Args:
        terms: A dict of functions from the tensor to a scalar. Or one function that returns a dict
            of scalars, so that terms can share a forward pass.
        shape: The tensor's shape. Each element starts at the magnitude of a standard normal draw,
            limited to 1. Defaults to `None`.
        initial: A value to start from instead. Defaults to `None`.
        weights: The terms' weights, by name. A term that is left out has 1. Defaults to `None`.
        steps: The number of updates. Defaults to 100.
        learning_rate: The first learning rate, if you give no `optimizer`. Defaults to `None`,
            which means 0.1.
        optimizer: Any Keras optimizer. Defaults to `None`, which is `ProjectedGD` on [0, 1] with a
            momentum of 0.5 and a learning rate that is multiplied by 0.9 at each step.
        seed: The seed of the random start. Defaults to `None`.
        output_dir: A folder for `history.csv` and `iterates.csv`, which gain a row at each step.
            Defaults to `None`.
        overwrite: Whether those files may be replaced. Defaults to `False`.
        run_eagerly: Whether to call the terms at each step instead of tracing them once.
            Defaults to `False`.
        jit_compile: Whether TensorFlow compiles the terms with XLA. JAX always does.
            Defaults to `False`.
        verbose: Whether to show a progress bar. Defaults to `True`.

    Raises:
        FloatingPointError: If a term or the gradient stops being finite.

    Example:
        >>> terms = {"distance": lambda x: keras.ops.sum((x - 0.25) ** 2)}
        >>> result = tf_optzoo.optimize_input(terms, (2,), learning_rate=0.3, verbose=False)
        >>> [round(float(x), 1) for x in result.input * 4]
        [1.0, 1.0]
    """
    steps = check.count("steps", steps)
    objective = _objective(terms, weights)
    descent = _optimizer(optimizer, learning_rate)
    variable = keras.Variable(_start(shape, initial, seed), name="input")
    descent.build([variable])
    evaluate = _differentiated(objective, variable, run_eagerly, jit_compile)
    # Before any file is opened, so that a faulty term does not cost an earlier run its record.
    values, gradient = evaluate()

    names = terms if isinstance(terms, Mapping) else sorted(set(values) - {"total"})
    history: dict[str, list[float]] = {name: [] for name in (*names, "total")}
    watched = {name for name, weight in (weights or {}).items() if not weight}
    with (
        _recorder(output_dir, overwrite) as record,
        tqdm(total=steps, desc="Optimizing the input", disable=not verbose) as progress,
    ):
        for step in range(steps + 1):
            row = {name: float(values[name]) for name in history}
            for name, value in row.items():
                history[name].append(value)
            record(step, row, variable)
            counted = {name: value for name, value in row.items() if name not in watched}
            _check_finite(step, counted, gradient if step < steps else ops.zeros(()))
            progress.set_postfix(total=row["total"], refresh=False)
            if step < steps:
                _apply(descent, gradient, variable)
                if step == steps - 1:
                    descent.finalize_variable_values([variable])
                values, gradient = evaluate()
                progress.update()
    return OptimizedInput(np.array(variable.numpy()), history)


def _start(shape: Any, initial: Tensor, seed: int | None) -> np.ndarray:
    if (shape is None) == (initial is None):
        raise ValueError("Give either `shape`, for a random start, or `initial`, and not both.")
    if initial is not None:
        start = ops.convert_to_numpy(initial)
        return np.array(start, keras.config.floatx())
    if not np.iterable(shape):
        raise check.invalid("shape", "a tuple of sizes", shape)
    sizes = tuple(check.period(f"shape[{axis}]", size) for axis, size in enumerate(shape))
    noise = keras.random.normal(sizes, seed=check.OrNone(check.count)("seed", seed))
    return np.asarray(ops.convert_to_numpy(ops.minimum(ops.abs(noise), 1.0)))


def _optimizer(optimizer: Any, learning_rate: float | None) -> keras.optimizers.Optimizer:
    if optimizer is None:
        rate = check.positive("learning_rate", 0.1 if learning_rate is None else learning_rate)
        return ProjectedGD(keras.optimizers.schedules.ExponentialDecay(rate, 1, 0.9), momentum=0.5)
    if learning_rate is not None:
        raise ValueError("`learning_rate` is for the default optimizer. Set it on your own.")
    optimizer = keras.optimizers.get(optimizer)
    if optimizer.built:
        raise ValueError("`optimizer` has the state of earlier training. Pass a new one.")
    return optimizer


def _objective(terms: Terms, weights: Mapping[str, float] | None) -> _Objective:
    """Return a function that gives the weighted sum and the terms."""
    if not (all(map(callable, terms.values())) if isinstance(terms, Mapping) else callable(terms)):
        raise check.invalid("terms", "a dict of functions, or a function that gives a dict", terms)
    if not isinstance(weights, Mapping | None):
        raise check.invalid("weights", "a dict from the terms' names to numbers", weights)
    factors = {name: _finite(f"weights[{name!r}]", x) for name, x in (weights or {}).items()}

    def objective(x: Tensor) -> tuple[Tensor, Tensors]:
        values = (
            {n: term(x) for n, term in terms.items()} if isinstance(terms, Mapping) else terms(x)
        )
        _check_names(values, factors)
        scalars = {name: _scalar(name, value, x.dtype) for name, value in values.items()}
        # A term of weight 0 is only watched, and its gradient may not exist.
        counted = [name for name in scalars if factors.get(name, 1.0)]
        if not counted:
            raise ValueError("Every term has the weight 0, so there is nothing to minimize.")
        total = sum(factors.get(name, 1.0) * scalars[name] for name in counted)
        return total, scalars | {"total": total}

    return objective


def _check_names(values: Any, factors: Mapping[str, float]) -> None:
    if not (isinstance(values, Mapping) and values and all(isinstance(n, str) for n in values)):
        raise ValueError(
            f"`terms` must give a dict of one or more named scalars. Got: {check.shown(values)}"
        )
    if reserved := {"step", "total"} & set(values):
        raise ValueError(f"The history uses the name {reserved.pop()!r}. Rename that term.")
    if unknown := [name for name in factors if name not in values]:
        raise ValueError(f"`weights` names {unknown}, but the terms are {list(values)}.")


def _scalar(name: str, value: Tensor, dtype: Any) -> Tensor:
    if value is None:
        raise ValueError(f"The term {name!r} must give a scalar, and gives None.")
    value = ops.cast(ops.convert_to_tensor(value), dtype)
    if any(size not in (1, None) for size in value.shape):
        raise ValueError(
            f"The term {name!r} must give a scalar, and gives the shape {tuple(value.shape)}. "
            "Take its sum or mean."
        )
    return ops.reshape(value, ())


def _differentiated(
    objective: _Objective, variable: Variable, run_eagerly: bool, jit_compile: bool
) -> Callable[[], tuple[Tensors, Tensor]]:
    """Return a function that gives the terms and the gradient at the variable's value."""

    def differentiate(x: Tensor) -> tuple[list[Tensor], Tensors]:
        return differentiation.differentiate(lambda inputs: objective(*inputs), [x])

    run = differentiate if run_eagerly else differentiation.compiled(differentiate, jit_compile)

    def evaluate() -> tuple[Tensors, Tensor]:
        (gradient,), values = run(ops.convert_to_tensor(variable.value))
        if gradient is None:
            raise ValueError("No term has a gradient. Compute them from the input, in `keras.ops`.")
        return values, ops.convert_to_tensor(gradient)

    return evaluate


def _apply(optimizer: keras.optimizers.Optimizer, gradient: Tensor, variable: Variable) -> None:
    gradient = optimizer.scale_loss(gradient)  # The optimizer undoes any loss scale.
    if keras.backend.backend() != "jax":
        optimizer.apply([gradient], [variable])
        return
    # On JAX, Keras' optimizers that branch, as for loss scaling, work only without side effects.
    state = [own.value for own in optimizer.variables]
    (value,), state = optimizer.stateless_apply(state, [gradient], [variable.value])
    for target, new in zip([variable, *optimizer.variables], [value, *state], strict=True):
        target.assign(new)


def _check_finite(step: int, row: Mapping[str, float], gradient: Tensor) -> None:
    for name, value in row.items():
        if not math.isfinite(value):
            raise FloatingPointError(f"The term {name!r} is {value} after {step} steps.")
    if not ops.all(ops.isfinite(gradient)):
        raise FloatingPointError(f"The gradient is not finite after {step} steps.")


@contextlib.contextmanager
def _recorder(folder: str | os.PathLike[str] | None, overwrite: bool) -> Iterator[_Recorder]:
    if folder is None:
        yield lambda step, row, variable: None
        return
    paths = [Path(folder, name) for name in ("history.csv", "iterates.csv")]
    for path in paths:
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists. Pass `overwrite=True` or another `output_dir`.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as files:
        # Line-buffered, so that a run that is killed leaves its rows.
        history, iterates = (
            csv.writer(files.enter_context(path.open("w", 1, "utf-8", newline="")))
            for path in paths
        )

        def record(step: int, row: Mapping[str, float], variable: Variable) -> None:
            if step == 0:
                history.writerow(["step", *map(_as_text, row)])
                iterates.writerow(["step", *(f"x{list(i)}" for i in np.ndindex(*variable.shape))])
            history.writerow([step, *row.values()])
            iterates.writerow([step, *np.ravel(variable.numpy())])

        yield record


def _as_text(name: str) -> str:
    """Keep a spreadsheet from reading a name as a formula or a number."""
    return name if name[:1].isalpha() else f"'{name}"
