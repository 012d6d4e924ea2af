import functools
from collections.abc import Collection

import keras
import numpy as np
from keras import ops

from ..hyperparameters import Period, Scheduled, ScheduledFraction
from ..parts import (
    MOMENTS,
    DecaysInRule,
    Group,
    MatrixView,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    average,
    root,
)
from ._eigenbases import LARGEST_EXACT, exact_basis, gram, power_step, reordered, rotated


def _label(axes: tuple[int, ...]) -> str:
    return "_".join(map(str, axes))


class SOAP(DecaysInRule, Optimizer):
    """Often reaches a loss in fewer steps than AdamW, by running Adam in Shampoo's eigenbasis.

    Choose it when steps are expensive, as with large batches, and there is memory to spare. A basis
    of length `n` keeps two `n × n` matrices in addition to Adam's state.

        L = shampoo_beta·L + (1 − shampoo_beta)·g·gᵀ,  and R likewise from gᵀ·g
        w −= lr·Q_L·adam(Q_Lᵀ·g·Q_R)·Q_Rᵀ
        w −= lr·weight_decay·w

    Here `w` is a matrix of weights, `g` is its gradient, and `lr` is the learning rate. The bases
    `Q_L` and `Q_R` hold the eigenvectors of `L` and `R`, and `adam` is Adam's direction.

    The matrices are those of `Muon` and, as in the authors' code, the tables of `Embedding` layers.
    Other variables are updated by AdamW. A matrix has a basis for its inputs and one for its
    outputs. A side of three or more axes, as in a 2D convolution, has one for each axis, and so has
    a side that is too long as a whole.

    As in the authors' code, the first gradient only sets the bases, and moves nothing. Unlike
    there, a basis longer than 128 starts from one step of the power iteration that refreshes it,
    because XLA takes minutes over large eigendecompositions.

    Args:
        learning_rate: The size of the steps. Defaults to 0.003.
        beta_1: The decay of the momentum. Defaults to 0.95.
        beta_2: The decay of the second moment. Defaults to 0.95.
        epsilon: Added to the root of the second moment. Defaults to 1e-8.
        precondition_frequency: The number of updates between refreshes of the bases.
            Defaults to 10.
        max_precondition_dim: The longest axis that gets a basis. Defaults to 2048, which costs 32
            MiB in float32. The authors document a default of 10,000.
        shampoo_beta: The decay of `L` and `R`. Defaults to `None`, which means `beta_2`.
        weight_decay: The strength of the weight decay, which follows the step. Defaults to `None`,
            which is no decay. The authors' code defaults to 0.01.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SOAP(3e-3, weight_decay=0.01), loss="mse")

    References:
        - Vyas et al., 2024, "SOAP: Improving and Stabilizing Shampoo using Adam",
          [arXiv 2409.11321](https://arxiv.org/abs/2409.11321).
        - [The authors' code](https://github.com/nikhilvyas/SOAP)
    """

    learning_rate: Scheduled = 3e-3
    beta_1: ScheduledFraction = 0.95
    beta_2: ScheduledFraction = 0.95
    epsilon: Scheduled = 1e-8
    precondition_frequency: Period = 10
    max_precondition_dim: Period = 2048
    shampoo_beta: ScheduledFraction | None = None

    is_costly = True
    uses_matrices = True
    supports_caution = True
    needs_exact_products = True

    def compiles_by_default(self) -> bool:
        """On a CPU, TensorFlow runs these products and decompositions as fast without XLA."""
        if keras.backend.backend() != "tensorflow":
            return True
        return any(not device.startswith("cpu") for device in keras.distribution.list_devices())

    def implied_groups(self) -> list[Group]:
        return [Group("(^|/)embeddings$", layer_adaptation=True, required=False)]

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # Rounding would put noise in directions with no gradient, whose second moment is zero.
        if not layer_adaptation:
            return MOMENTS
        # The two are in different bases, so the momentum gives the second moment no floor.
        second = Slot(nonnegative=True, factorable=True)
        return {"momentum": Slot(full_precision=True), "second_moment": second}

    def matrix_slots(self, matrix: MatrixView) -> dict[str, Slot]:
        count = matrix.stacked_shape[0]
        return {
            f"{name}_{_label(axes)}": Slot(shape=(count,) * (count != 1) + (size, size))
            for axes in self._factors(matrix)
            if 1 < (size := matrix.size(axes)) <= self.max_precondition_dim
            for name in ("covariance", "basis")
        }

    def _factors(self, matrix: MatrixView) -> list[tuple[int, ...]]:
        """The sets of axes that share a basis."""
        factors: list[tuple[int, ...]] = []
        for side in (matrix.inputs, matrix.outputs):
            is_whole = len(side) <= 2 and matrix.size(side) <= self.max_precondition_dim
            factors += [side] if is_whole else [(axis,) for axis in side]
        return factors

    def rule_name(self, slots: Collection[str]) -> str:
        return (
            super().rule_name(slots) if any(name.startswith("basis") for name in slots) else "AdamW"
        )

    def step_scalars(self, step: Step) -> Tensors:
        count = ops.maximum(step.count - 1, 1.0)
        scalars = adam_scalars(count, step.beta_1, step.beta_2, step.epsilon, "uncorrected")
        refreshes = count % self.precondition_frequency == 0
        return scalars | {"refreshes": refreshes} | _known_branches(step, refreshes)

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        momentum = average(slots["momentum"], gradient, step.beta_1)
        if step.matrix is None:
            second = average(slots["second_moment"], ops.square(gradient), step.beta_2)
            direction = momentum / root(second, step.epsilon)
            new = {"second_moment": ops.where(step.first, slots["second_moment"], second)}
        else:
            direction, new = self._in_eigenbasis(gradient, momentum, slots, step)
        moved = weight - step.learning_rate * step.gain * direction
        moved = moved - moved * (step.learning_rate * step.weight_decay)
        new["momentum"] = ops.where(step.first, slots["momentum"], momentum)
        return ops.where(step.first, weight, moved), new

    def _in_eigenbasis(
        self, gradient: Tensor, momentum: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        """Adam's direction, and the new second moment, covariances and bases."""
        matrix, factors = step.matrix, self._factors(step.matrix)
        shape = (matrix.stacked_shape[0], *map(matrix.size, factors))
        gradient, momentum, old_second = (
            ops.reshape(matrix.stack(x), shape)
            for x in (gradient, momentum, slots["second_moment"])
        )
        labels = {i: _label(f) for i, f in enumerate(factors, 1) if f"basis_{_label(f)}" in slots}
        bases = {
            axis: ops.reshape(slots[f"basis_{label}"], (shape[0], shape[axis], shape[axis]))
            for axis, label in labels.items()
        }
        second = average(old_second, ops.square(rotated(gradient, bases)), step.beta_2)
        direction = rotated(rotated(momentum, bases) / root(second, step.epsilon), bases, back=True)
        second = ops.where(step.first, old_second, second)
        beta = step.beta_2 if step.shampoo_beta is None else step.shampoo_beta
        is_compiled = self.compiles_by_default() if self.jit_compile == "auto" else self.jit_compile
        new = {}
        for axis, label in labels.items():
            old = slots[f"covariance_{label}"]
            covariance = average(old, ops.reshape(gram(gradient, axis), old.shape), beta)
            stacked = ops.reshape(covariance, bases[axis].shape)
            basis, second = _next_basis(stacked, bases[axis], second, axis, step, is_compiled)
            new[f"covariance_{label}"] = covariance
            new[f"basis_{label}"] = ops.reshape(basis, old.shape)
        return matrix.unstack(direction), new | {"second_moment": matrix.unstack(second)}

    def convert_slots(
        self, saved: dict[str, np.ndarray], matrix: MatrixView | None, count: int
    ) -> dict[str, np.ndarray] | None:
        """From a basis for each axis. Joined axes get the Kronecker product, which is exact."""
        second = saved["second_moment"]
        old = {a: saved[f"basis_{a}"] for a in range(second.ndim) if f"basis_{a}" in saved}
        if len(saved) != len(MOMENTS) + 2 * len(old) or any(b.ndim > 2 for b in old.values()):
            return None
        new, slots = {}, self.matrix_slots(matrix) if matrix else {}
        for axes in self._factors(matrix) if matrix else ():
            if f"basis_{_label(axes)}" not in slots:
                continue
            bases: list[np.ndarray] = [np.eye(second.shape[axis]) for axis in axes]
            covariances = [saved.get(f"covariance_{a}", bases[i]) for i, a in enumerate(axes)]
            # Each covariance has the whole trace, and so must their product.
            covariances[1:] = [c / (np.trace(c) or 1) for c in covariances[1:]]
            size = slots[f"basis_{_label(axes)}"].shape_for(())[-1]
            covariance = functools.reduce(np.kron, covariances)
            if len(covariance) == size:
                bases = [old.pop(axis, bases[i]) for i, axis in enumerate(axes)]
            # The parts of a fused kernel start from the plain basis.
            new[f"basis_{_label(axes)}"] = functools.reduce(np.kron, bases)[:size, :size]
            new[f"covariance_{_label(axes)}"] = covariance[:size, :size]
        for axis, basis in old.items():  # These go, so their variances are rotated back.
            second = np.moveaxis(np.tensordot(second, basis**2, ([axis], [1])), -1, axis)
        new = {name: np.broadcast_to(x, slots[name].shape_for(())) for name, x in new.items()}
        return new | {"momentum": saved["momentum"], "second_moment": second}


def _known_branches(step: Step, refreshes: Tensor) -> Tensors:
    """On PyTorch, a scalar whose name says which branch all matrices take, if they agree.

    A conditional waits for the device there. This waits once for the whole model, and a kernel
    that has no conditional left can be replayed on many weights at a time.
    """
    if keras.backend.backend() != "torch":
        return {}
    # A frozen variable waits for its first gradient forever.
    is_frozen = (step.learning_rate == 0) & ops.any(step.learning_rate != 0)
    branches = {
        "all_start": step.first,
        "all_refresh": refreshes & ~step.first,
        "all_rest": ~(refreshes | step.first),
    }
    agreed = [ops.all(taken | is_frozen) for taken in branches.values()]
    place = int(sum(flag * number for number, flag in enumerate(agreed, 1)))
    return {name: agreed[i] for i, name in enumerate(branches) if i + 1 == place}


def _next_basis(
    covariance: Tensor, basis: Tensor, second: Tensor, axis: int, step: Step, is_compiled: bool
) -> tuple[Tensor, Tensor]:
    """The basis for the next update, and the second moment in its order."""
    is_short = basis.shape[1] <= LARGEST_EXACT

    def refreshed() -> tuple[Tensor, Tensor]:
        new, order = power_step(covariance, basis, step.first, is_compiled)
        return new, reordered(second, order, axis)

    def started() -> tuple[Tensor, Tensor]:
        return (exact_basis(covariance), second) if is_short else refreshed()

    def refreshed_if(is_due: Tensor) -> tuple[Tensor, Tensor]:
        return ops.cond(is_due, refreshed, lambda: (basis, second))

    known = {"all_start": started, "all_refresh": refreshed, "all_rest": lambda: (basis, second)}
    for name in known.keys() & vars(step).keys():
        return known[name]()
    if not is_short:
        return refreshed_if(ops.logical_or(step.first, step.refreshes))
    return ops.cond(step.first, started, lambda: refreshed_if(step.refreshes))
