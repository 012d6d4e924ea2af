"""What an algorithm may define. Each method is pure, and is written with `keras.ops`."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from ..options.clipper import Clipper
from ..options.groups import Group
from ..options.matrix_axes import MatrixView
from ..types import Shape, Slot, Step, Tensor, Tensors


class Algorithm:
    supports_lazy: ClassVar[bool] = False
    """Whether `update` makes sense on some rows alone, padded with rows whose gradient is zero."""

    is_elementwise: ClassVar[bool] = False
    """Whether `update` treats each element alone, so that `shard_state` may split a variable."""

    is_elementwise_unadapted: ClassVar[bool] = False
    """Whether it does so at least for the weights whose `layer_adaptation` is off."""

    sees_touched_rows: ClassVar[bool] = False
    """Whether `step.touched` marks the rows of a sparse gradient."""

    is_costly: ClassVar[bool] = False
    """Whether `update` is worth a conditional, so as not to run in mid-accumulation."""

    supports_caution: ClassVar[bool] = True
    """Whether `update` subtracts a step that may be masked. With its own `decay`, restate it."""

    uses_matrices: ClassVar[bool] = False
    """Whether matrices get `step.matrix`, and all other weights have `layer_adaptation` off."""

    needs_exact_products: ClassVar[bool] = False
    """Whether matrix products must keep float32's bits, on JAX and PyTorch."""

    def check(self) -> None:
        """Raise `ValueError` if the hyperparameters do not go together."""

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        """Declare the state of a weight with this shape and this group setting."""
        return {}

    def matrix_slots(self, matrix: MatrixView) -> dict[str, Slot]:
        """With `uses_matrices`, declare the state that a matrix has beside that of `slots`."""
        return {}

    def convert_slots(
        self, saved: dict[str, np.ndarray], matrix: MatrixView | None, count: int
    ) -> dict[str, np.ndarray] | None:
        """Return a weight's slots from those saved under other matrix axes, or `None` to refuse.

        `count` is the weight's number of updates. Slots that are left out start afresh.
        """
        return None

    def compiles_by_default(self) -> bool:
        """Whether `jit_compile="auto"` may use XLA, which some formulas do not repay."""
        return True

    def step_scalars(self, step: Step) -> Tensors:
        """Return the scalars that `update` needs, such as bias corrections.

        This runs once an update, on vectors over all variables, so it must be elementwise.
        """
        return {}

    def decay(self, weight: Tensor, step: Step) -> Tensor:
        """Return the weight after decoupled decay, or as it is if the rule does the decay."""
        return weight - weight * (step.learning_rate * step.weight_decay)

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        """Return the new weight, and the slots that change."""
        raise NotImplementedError(f"{type(self).__name__} must define `update`.")

    def row_sums(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        """Return the sums over a weight that keep `update` from being elementwise.

        If a rule defines this, `shard_state` may split a weight. Each replica then calls it on its
        own rows, and `update` finds the totals in `step.row_totals`.

        Args:
            gradient: The gradient's rows, as `update` is given them.
            weight: The same rows of the weight.
            slots: The same rows of the slots.
            step: The scalars of the update.

        Example:
            >>> class Normalized(tf_optzoo.Optimizer):
            ...     def row_sums(self, gradient, weight, slots, step):
            ...         return {"size": keras.ops.sum(abs(gradient))}
            ...
            ...     def update(self, gradient, weight, slots, step):
            ...         sums = step.row_totals or self.row_sums(gradient, weight, slots, step)
            ...         return weight - step.learning_rate * gradient / sums["size"], slots
        """
        raise NotImplementedError(f"{type(self).__name__} must define `row_sums`.")

    def whole_model_state(self) -> dict[str, Slot]:
        """Declare state that depends on all variables. Then `advance` is called."""
        return {}

    def measure(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        """Return one variable's share of each sum that `advance` needs."""
        return {}

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        """Return the whole-model state that changes, given the sums of `measure`."""
        raise NotImplementedError(f"{type(self).__name__} must define `advance`.")

    def evaluation_weight(self, weight: Tensor, slots: Tensors, state: Tensors) -> Tensor:
        """Return the weight to evaluate, or `None` if that is the trained one."""
        return None

    def ignores_zero_gradients(self) -> bool:
        """Whether a zero gradient leaves a weight and its slots as they are, for good.

        If so, a sparse gradient costs only its own rows, even without `lazy`.
        """
        return False

    def rule_name(self, slots: Collection[str]) -> str:
        """The name, for `summary`, of the formula that a variable with these slots gets."""
        return type(self).__name__

    def implied_groups(self) -> list[Group]:
        """Groups that the algorithm implies. The user's come after them."""
        return []

    def implied_clippers(self) -> list[Clipper]:
        """Clipping that is part of the algorithm. It comes after the user's."""
        return []
