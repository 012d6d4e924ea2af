"""L-BFGS: minimizing a smooth loss over the whole data, to high accuracy."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import keras
import numpy as np
from keras import ops
from tqdm.auto import tqdm

from ..._engine.backends import differentiation
from ..._engine.options import checks as check
from ..._engine.types import Tensor, Variable
from .line_search import Trial, strong_wolfe

__all__ = ["LBFGSResult", "lbfgs"]

Reason: TypeAlias = Literal[
    "gradient_tolerance", "loss_tolerance", "max_iterations", "max_seconds", "no_progress"
]
_Compiler: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class LBFGSResult:
    """What `lbfgs` returns.

    Attributes:
        reason: Why it stopped: the name of the argument whose limit was reached, or
            `"no_progress"` if not even a step down the gradient lowers the loss. That is usually
            the limit of the floating-point type, and otherwise a loss that is not smooth.
        loss: The lowest loss found, which is that of the variables now.
        largest_gradient: The largest magnitude in the gradient there.
        iterations: The number of steps taken.
        evaluations: The number of times that the loss and its gradient were computed.
        history: The loss at the start, and after each step.

    Example:
        >>> w = keras.Variable(0.0)
        >>> tf_optzoo.lbfgs(lambda: (w - 3) ** 2, [w], verbose=False).converged
        True
    """

    reason: Reason
    loss: float
    largest_gradient: float
    iterations: int
    evaluations: int
    history: list[float] = field(repr=False)

    @property
    def converged(self) -> bool:
        """Whether one of the two tolerances was met."""
        return self.reason in ("gradient_tolerance", "loss_tolerance")


def lbfgs(
    loss: Callable[[], Tensor],
    variables: Iterable[Variable],
    *,
    max_iterations: int = 1000,
    max_seconds: float | None = None,
    history_size: int = 10,
    gradient_tolerance: float = 1e-5,
    loss_tolerance: float = 1e-8,
    run_eagerly: bool = False,
    jit_compile: bool = False,
    verbose: bool = True,
) -> LBFGSResult:
    """Minimize a smooth, deterministic loss with L-BFGS, as for physics-informed networks.

    The last steps `s` and changes of gradient `y` give an estimate `H` of the inverse Hessian.
    Each iteration searches along `−H·g` for a step that meets the strong Wolfe conditions, and
    backs off from a loss that is not finite. The variables end at the lowest loss found, also
    after Ctrl-C. No other Keras variable changes, so batch-norm statistics and seeds stay.

    Args:
        loss: A function of no arguments that computes a scalar from the variables, on all data.
        variables: Float32 or float64 variables, such as `model.trainable_variables`.
        max_iterations: The largest number of steps to take. Defaults to 1000.
        max_seconds: Start no step after this time, which includes compilation. Defaults to `None`,
            which is no limit.
        history_size: The number of pairs `(s, y)` to keep. Each takes twice the variables' memory.
            Defaults to 10.
        gradient_tolerance: Stop when no element of the gradient exceeds this. Defaults to 1e-5.
        loss_tolerance: Stop when a step lowers the loss by no more than this fraction of it.
            Defaults to 1e-8.
        run_eagerly: Whether to call `loss` each time instead of tracing it once.
            Defaults to `False`.
        jit_compile: Whether TensorFlow compiles with XLA. JAX always does. Defaults to `False`.
        verbose: Whether to show a progress bar. Defaults to `True`.

    Raises:
        FloatingPointError: If the loss or the gradient is not finite at the start.

    Example:
        >>> w = keras.Variable([0.0, 0.0])
        >>> def loss():
        ...     return (w[0] - 3) ** 2 + 10 * (w[1] + 1) ** 2
        >>> tf_optzoo.lbfgs(loss, [w], verbose=False).reason
        'gradient_tolerance'
        >>> w.numpy().round(3).tolist()
        [3.0, -1.0]

    References:
        - Liu and Nocedal, 1989.
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/lbfgs.py)
    """
    max_iterations = check.count("max_iterations", max_iterations)
    seconds = check.OrNone(check.positive)("max_seconds", max_seconds) or math.inf
    history_size = check.period("history_size", history_size)
    gradient_tolerance = check.non_negative("gradient_tolerance", gradient_tolerance)
    loss_tolerance = check.non_negative("loss_tolerance", loss_tolerance)
    deadline = time.perf_counter() + seconds

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        return function if run_eagerly else differentiation.compiled(function, jit_compile)

    def reason_to_stop(point: _Point, history: list[float]) -> Reason | None:
        if point.largest_gradient <= gradient_tolerance:
            return "gradient_tolerance"
        if len(history) > 1 and history[-2] - point.loss <= loss_tolerance * abs(point.loss):
            return "loss_tolerance"
        if len(history) > max_iterations:
            return "max_iterations"
        return "max_seconds" if time.perf_counter() >= deadline else None

    objective = _Objective(loss, variables, compiled)
    history: list[float] = []
    reason = None
    try:
        with tqdm(total=max_iterations, desc="L-BFGS", disable=not verbose) as progress:
            for point in _iterates(objective, history_size, compiled):
                progress.set_postfix(loss=point.loss, refresh=False)
                progress.update(bool(history))
                history.append(point.loss)
                if reason := reason_to_stop(point, history):
                    break
    finally:
        objective.assign_best()
    best = objective.best
    return LBFGSResult(
        reason or "no_progress",
        best.loss,
        best.largest_gradient,
        len(history) - 1,
        objective.evaluations,
        history,
    )


@dataclass(frozen=True)
class _Point:
    """All the variables' values as one vector, and what is known there.

    `resolution` is the error that rounding, of the loss and of the position, puts in the loss.
    """

    position: Tensor
    gradient: Tensor = None
    loss: float = math.inf
    largest_gradient: float = math.inf
    resolution: float = 0.0


class _Objective:
    """The loss as a function of one vector. It remembers the lowest point that it was asked for."""

    def __init__(
        self, loss: Callable[[], Tensor], variables: Iterable[Variable], compiled: _Compiler
    ) -> None:
        if not callable(loss):
            raise check.invalid("loss", "a function of no arguments that gives a scalar", loss)
        self._loss, self._variables = loss, _checked(variables)
        self.dtype = max(keras.backend.standardize_dtype(v.dtype) for v in self._variables)
        # By way of NumPy, so that PyTorch does not record every later step as part of a graph.
        values = [ops.convert_to_tensor(v.numpy(), self.dtype) for v in self._variables]
        self.best = _Point(self._joined(values))
        if keras.backend.standardize_dtype(self.best.position.dtype) != self.dtype:
            raise ValueError(
                "The variables are float64, but Keras computes in float32 on this backend. Call "
                '`keras.config.set_x64_mode("explicit_x64")` at the start of the program.'
            )
        self.evaluations = 0
        self._evaluate = compiled(self._after_step)

    def trial(self, origin: Tensor, direction: Tensor, step: float) -> Trial:
        position, gradient, scalars = self._evaluate(
            origin, direction, ops.convert_to_tensor(np.array(step, self.dtype), self.dtype)
        )
        loss, slope, largest, sensitivity = ops.convert_to_numpy(scalars).tolist()
        resolution = float(np.finfo(self.dtype).eps) * (abs(loss) + sensitivity)
        trial = Trial(step, loss, slope, _Point(position, gradient, loss, largest, resolution))
        self.evaluations += 1
        if trial.is_finite and loss < self.best.loss:
            self.best = trial.point
        return trial

    def assign_best(self) -> None:
        for variable, value in zip(self._variables, self._parted(self.best.position), strict=True):
            variable.assign(value)

    def _after_step(self, origin: Tensor, direction: Tensor, step: Tensor) -> tuple[Tensor, ...]:
        position = origin + step * direction
        values = self._parted(position)
        inputs = [_stand_in(v, value) for v, value in zip(self._variables, values, strict=True)]
        gradients, loss = differentiation.differentiate(self._loss_at, inputs)
        if all(gradient is None for gradient in gradients):
            raise ValueError(
                "The loss has no gradient. Compute it inside `loss`, from the variables, in "
                "`keras.ops`."
            )
        gradient = self._joined(
            ops.zeros_like(value) if own is None else own
            for own, value in zip(gradients, values, strict=True)
        )
        sensitivity = _dot(gradient * position, gradient * position) ** 0.5
        scalars = [loss, _dot(gradient, direction), ops.max(ops.abs(gradient)), sensitivity]
        return position, gradient, self._joined(scalars)

    def _loss_at(self, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        pairs = zip(self._variables, inputs, strict=True)
        values = [(v, value) for v, value in pairs if isinstance(v, keras.Variable)]
        with keras.StatelessScope(values, collect_losses=True):
            loss = self._loss()
        if loss is None:
            raise ValueError("`loss` must give a scalar, and gives None.")
        loss = ops.cast(ops.convert_to_tensor(loss), self.dtype)
        if any(size not in (1, None) for size in loss.shape):
            raise ValueError(
                f"`loss` must give a scalar, and gives the shape {tuple(loss.shape)}. "
                "Take its sum or mean."
            )
        return (ops.reshape(loss, ()),) * 2

    def _joined(self, tensors: Iterable[Tensor]) -> Tensor:
        return ops.concatenate([ops.cast(ops.reshape(x, (-1,)), self.dtype) for x in tensors])

    def _parted(self, vector: Tensor) -> list[Tensor]:
        ends = itertools.accumulate((math.prod(v.shape) for v in self._variables), initial=0)
        return [
            ops.cast(ops.reshape(vector[start:end], tuple(v.shape)), v.dtype)
            for v, (start, end) in zip(self._variables, itertools.pairwise(ends), strict=True)
        ]


def _stand_in(variable: Variable, value: Tensor) -> Tensor:
    """What to differentiate by. A raw `tf.Variable` ignores Keras' scopes, so it is assigned."""
    if isinstance(variable, keras.Variable):
        return value
    variable.assign(value)
    return variable


def _checked(variables: Iterable[Variable]) -> list[Variable]:
    is_list = isinstance(variables, Iterable) and not hasattr(variables, "shape")
    listed = list(variables) if is_list else []
    if not listed or not all(hasattr(variable, "assign") for variable in listed):
        raise check.invalid("variables", "a list of one or more variables", variables)
    for variable in listed:
        name = getattr(variable, "path", variable.name)
        dtype = keras.backend.standardize_dtype(variable.dtype)
        if dtype not in ("float32", "float64"):
            raise ValueError(f"L-BFGS needs float32 or float64 variables, and {name} is {dtype}.")
        if variable.constraint is not None:
            raise ValueError(f"L-BFGS cannot keep the constraint of {name}. Use a penalty instead.")
    return list({id(variable): variable for variable in listed}.values())


class _Memory(NamedTuple):
    """The last pairs, oldest first. Rows that are not used yet are zero, and change nothing."""

    steps: Tensor
    changes: Tensor
    inverse_curvatures: Tensor
    scale: Tensor


def _iterates(objective: _Objective, size: int, compiled: _Compiler) -> Iterator[_Point]:
    """Yield the start, then each new point, until no step lowers the loss."""
    dtype, origin = objective.dtype, objective.best.position
    start = objective.trial(origin, ops.zeros_like(origin), 0.0)
    if not start.is_finite:
        what = "gradient is not finite" if math.isfinite(start.loss) else f"loss is {start.loss}"
        raise FloatingPointError(f"The {what} at the start.")
    point = start.point
    yield point
    advance = compiled(_advance)
    # The first step has the length 1. The division keeps the squares from overflowing.
    bounded = point.gradient / point.largest_gradient
    scale = _dot(bounded, bounded) ** -0.5 / point.largest_gradient
    while True:  # Afresh, down the gradient: at the start, and when the memory has misled.
        pairs = ops.zeros((size, *origin.shape), dtype)
        memory = _Memory(pairs, pairs, ops.zeros((size,), dtype), scale)
        direction = -scale * point.gradient
        slope, restart = _dot(point.gradient, direction), point
        while (new := _search(objective, point, direction, float(slope))) is not point:
            yield new
            memory, direction, slope = advance(
                memory, point.position, point.gradient, new.position, new.gradient
            )
            point = new
        if point is restart:
            return
        scale = memory.scale


def _search(objective: _Objective, point: _Point, direction: Tensor, slope: float) -> _Point:
    if not -math.inf < slope < 0:
        return point
    return strong_wolfe(
        lambda step: objective.trial(point.position, direction, step),
        Trial(0.0, point.loss, slope, point),
        step=1.0,
        resolution=point.resolution,
    ).point


def _advance(
    memory: _Memory, old_position: Tensor, old_gradient: Tensor, position: Tensor, gradient: Tensor
) -> tuple[_Memory, Tensor, Tensor]:
    """Remember a step. Return the new memory, the next direction, and the slope along it."""
    step, change = position - old_position, gradient - old_gradient
    curvature = _dot(step, change)

    def remembered() -> tuple[Tensor, ...]:
        return (
            _pushed(memory.steps, step),
            _pushed(memory.changes, change),
            _pushed(memory.inverse_curvatures, 1 / curvature),
            curvature / _dot(change, change),
        )

    # A search that ends short of the Wolfe conditions may give a pair that would point uphill.
    memory = _Memory(*ops.cond(curvature > 0, remembered, lambda: tuple(memory)))
    direction = -_times_inverse_hessian(memory, gradient)
    return memory, direction, _dot(gradient, direction)


def _times_inverse_hessian(memory: _Memory, gradient: Tensor) -> Tensor:
    """The two-loop recursion of Liu and Nocedal."""
    steps, changes, inverse_curvatures, scale = memory
    size = steps.shape[0]

    def newest_first(count: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        (vector, amounts), i = state, size - 1 - count
        amount = inverse_curvatures[i] * _dot(steps[i], vector)
        return vector - amount * changes[i], _pushed(amounts, amount)

    vector, amounts = ops.fori_loop(
        0, size, newest_first, (gradient, ops.zeros_like(inverse_curvatures))
    )

    def oldest_first(i: Tensor, vector: Tensor) -> Tensor:
        correction = amounts[size - 1 - i] - inverse_curvatures[i] * _dot(changes[i], vector)
        return vector + correction * steps[i]

    return ops.fori_loop(0, size, oldest_first, scale * vector)


def _pushed(rows: Tensor, row: Tensor) -> Tensor:
    return ops.concatenate([rows[1:], row[None]])


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b)  # An accelerator's matrix unit would round the factors.
