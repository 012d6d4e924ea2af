"""Rules that follow another optimizer's update, with a second set of weights."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

import keras
from keras import ops

from ..backends.active import Backend
from ..evaluation import model_hook
from ..evaluation.averages import constrained
from ..formulas import toward
from ..options.groups import Settings
from ..state import held
from ..state.ledger import Entry, is_overwritten
from ..state.storage import Storage
from ..types import Slot, Step, Tensor, Tensors, Variable
from ..update import following
from ..update.following import Follower
from ..update.plan import resolved
from .base import Base
from .composite import Composite, as_optimizer, build_inner
from .configurable import state_of

InnerOptimizer = Annotated[Any, as_optimizer]


class Wrapper(Composite, abstract=True):
    """The base of an optimizer that follows each update of another, as `Lookahead` does.

    It keeps one slot for each variable, which starts as a copy of the weight. A subclass declares
    its hyperparameters as an `Optimizer` does, and defines `follow`. That runs on every variable
    that has trained, after each update; not after an accumulated or skipped call.

    Args:
        optimizer: The optimizer to wrap, its config, or the name of one of Keras'.
        name: The wrapper's name. Defaults to `None`.

    Example:
        >>> class Halfway(tf_optzoo.parts.Wrapper):
        ...     def follow(self, weight, slot, step):
        ...         return (weight + slot) / 2, (weight + slot) / 2
        >>> weight = keras.Variable([0.0])
        >>> Halfway(tf_optzoo.SGD(1.0)).apply([[4.0]], [weight])
        >>> weight.numpy().tolist()
        [-2.0]
    """

    optimizer: InnerOptimizer
    _: KW_ONLY
    name: str | None = None

    slot_name: ClassVar[str] = "copy"
    """The name under which the slot is saved."""

    is_elementwise: ClassVar[bool] = False
    """Whether `follow` treats each element alone, so that `shard_state` may split a variable."""

    _formula = "follow"

    def step_scalars(self, step: Step) -> Tensors:
        """Return the scalars that `follow` needs, from `count`, `iteration` and hyperparameters."""
        return {}

    def follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        """Return the new weight, or `None` to leave it, and the new slot."""
        raise NotImplementedError(f"{type(self).__name__} must define `follow`.")

    def moves_weights(self, step: Step) -> Tensor:
        """Return whether `follow` may change weights, which `shard_state` must then exchange.

        Args:
            step: What `follow` is given. The result may be a tensor, or a Python bool.

        Example:
            >>> tf_optzoo.SWA(tf_optzoo.SGD()).moves_weights(None)
            False
        """
        return True

    @property
    def inner_optimizer(self) -> keras.optimizers.Optimizer:
        return self.optimizer

    @Backend.untransformed
    def apply(
        self, grads: Iterable[Tensor], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        # The inner optimizer does the all-reduce, so every replica follows with the same numbers.
        grads, state = list(grads), self._state
        entries = self._entries_for(grads, trainable_variables)
        follower, given = self._follower(), tuple(entry for entry in entries if entry.slots)
        state.note_update()
        key = (following.start, given, len(state.ledger.by_key))
        state.backend.run_update(key, lambda: following.start(state, follower, given))
        self.optimizer.apply(grads, [entry.variable for entry in entries])
        self._finish(tuple(dict.fromkeys([*self._idle_entries(), *given])))

    @Backend.untransformed
    def flush(self) -> None:
        """Update with the gradients that have accumulated in the inner optimizer."""
        if self.built and self.gradient_accumulation_steps:
            self._leave_averages()
        super().flush()
        if self.built:
            self._state.backend.on_each_replica(lambda: self._finish(tuple(self._idle_entries())))

    def finalize_variable_values(self, var_list: Sequence[Variable]) -> None:
        self.optimizer.finalize_variable_values(var_list)

    def _inner_optimizers(self) -> Sequence[keras.optimizers.Optimizer]:
        return (self.optimizer,)

    def _set_up(self) -> None:
        super()._set_up()
        with self._state.backend.outside_trace():
            held.assign(self._state.counter, self.optimizer.iterations)

    def _settle(self, variables: Sequence[Variable]) -> list[Settings]:
        inner = self.optimizer
        build_inner(inner, variables)
        if not isinstance(inner, Base):
            return super()._settle(variables)
        return [state_of(inner).entry(variable).settings for variable in variables]

    def _slots_for(self, variable: Variable, settings: Settings) -> dict[str, Slot]:
        return {} if is_overwritten(variable) else {self.slot_name: Slot()}

    def _storage_for(self, variable: Variable, settings: Settings) -> Storage:
        shape = Backend.shape_of(variable)
        if not getattr(self, "shard_state", False) or is_overwritten(variable) or 0 in shape:
            return Storage()
        is_elementwise = self.is_elementwise and self._is_about_this_formula("is_elementwise")
        may_split = is_elementwise and shape and not variable.constraint
        return Storage(sharding="rows" if may_split else "whole")

    def _follower(self) -> Follower:
        compiled = self._state.backend.compiled  # It is emptied when a structural setting changes.
        if Follower not in compiled:
            knows_moves = self._is_about_this_formula("moves_weights")
            compiled[Follower] = Follower(
                step_scalars=self._hook("step_scalars"),
                follow=self._hook("follow"),
                moves_weights=self._hook("moves_weights") if knows_moves else lambda step: True,
                slot_name=self.slot_name,
                constants=self._constants(),
                numbers=self._hyperparameters.numbers,
                jit_compile=resolved(getattr(self, "jit_compile", "auto")),
                rounds=getattr(self, "weight_rounding", "auto") != "nearest",
            )
        return compiled[Follower]

    def _finish(self, entries: tuple[Entry, ...]) -> None:
        state, follower = self._state, self._follower()
        count = ops.convert_to_tensor(self.optimizer.iterations)
        varying = self._hyperparameters.evaluate(state.counter, state.ledger.dtype)

        def run(count: Tensor, *values: Tensor) -> None:
            following.finish(
                state, follower, entries, count, dict(zip(varying, values, strict=True))
            )

        backend, key = state.backend, (following.finish, entries, len(state.ledger.by_key))
        runner = backend.run_together if any(e.shares for e in entries) else backend.run_update
        runner(key, run, count, *varying.values())


class Averaging(Wrapper, abstract=True):
    """The base of a wrapper that keeps a running mean of the weights, to evaluate at.

    A subclass's `step_scalars` returns `share`, the part that the new weights have in the mean.

    Args:
        optimizer: The optimizer to wrap, its config, or the name of one of Keras'.
        name: The wrapper's name. Defaults to `None`.

    Example:
        >>> class Polyak(tf_optzoo.parts.Averaging):
        ...     def step_scalars(self, step):
        ...         return {"share": 1 / step.count}
        >>> optimizer = Polyak(tf_optzoo.SGD())
    """

    slot_name = "average"
    is_elementwise = True

    def follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        return None, toward(slot, weight, step.share)

    def moves_weights(self, step: Step) -> Tensor:
        return False

    def finalize_variable_values(self, var_list: Sequence[Variable]) -> None:
        if self._shows_averages():
            model_hook.check_running()
        super().finalize_variable_values(var_list)

    def _has_evaluation_weights(self) -> bool:
        return True

    def _shows_averages(self) -> bool:
        return True

    def _evaluation_weights(self) -> Iterator[tuple[Variable, Tensor]]:
        for entry in self._state.ledger.started_entries():
            yield constrained(entry, held.read(entry.slots["average"], entry.dtype))
