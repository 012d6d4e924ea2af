"""What rules and wrappers share: arguments, config, state, and evaluation weights."""

import contextlib
import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras import ops

from . import hyperparameters
from .backend import Backend, is_variable
from .evaluation import HeldWeights
from .groups import Settings
from .hyperparameters import Declaration
from .keras_private import KerasOptimizer, layout_of, stored_rate
from .ledger import Entry, Ledger
from .saver import Saver
from .selection import path_of
from .types import Shape, Slot, Tensor, Variable

# Keras' base arguments, in the order in which they follow an optimizer's own.
KERAS_ARGUMENTS = (
    "weight_decay",
    "clipnorm",
    "clipvalue",
    "global_clipnorm",
    "use_ema",
    "ema_momentum",
    "ema_overwrite_frequency",
    "loss_scale_factor",
    "gradient_accumulation_steps",
    "name",
)
_INNER_ATTRIBUTES = ("_optimizer", "inner_optimizer", "optimizer", "optimizers", "optimizer_specs")
_bases: Any = tuple(c for c in (Backend.checkpoint_base, KerasOptimizer) if c is not object)


class Base(*_bases):  # type: ignore[misc]
    _declaration: ClassVar[Declaration] = Declaration({})
    _signature: ClassVar[inspect.Signature]
    built: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._declaration = cls._declaration.extended_by(cls)
        cls._signature = cls._declaration.signature(KERAS_ARGUMENTS)
        cls.__signature__ = cls._signature if cls.__init__ is Base.__init__ else None
        package, _, module = cls.__module__.partition(".")
        if package == "tf_optzoo" and not module.startswith("_") and "<" not in cls.__qualname__:
            package = "Addons" if module.startswith("addons") else package
            keras.saving.register_keras_serializable(package)(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        values = self._bind(args, kwargs)
        self._backend = Backend()
        self._ledger = Ledger()
        self._held = HeldWeights()
        self._evaluating = False
        rate = values.pop("learning_rate", _no_rate)
        self._given_rate = rate
        super().__init__(
            learning_rate=0.0 if is_variable(rate) else rate,
            **{name: values.pop(name) for name in KERAS_ARGUMENTS if name in values},
        )
        if is_variable(rate):
            self._replace_rate(rate)
        for name, value in values.items():
            setattr(self, name, value)
        self._ledger.counters["iterations"] = self._counter
        self._saver = Saver(self)
        self._set_up()

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        owner, fields = type(self).__name__, self._declaration.fields
        self._declaration.reject_unknown(owner, kwargs)
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{owner}(): {error}") from None
        bound.apply_defaults()
        return {name: fields[name].convert(name, value) for name, value in bound.arguments.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._declaration.fields.get(name)
        if field is None or "_saver" not in vars(self):
            super().__setattr__(name, value)
        elif name == "learning_rate":
            self._assign_rate(value)
        else:
            previous = getattr(self, name)
            super().__setattr__(name, field.convert(name, value))
            try:
                self._changed(name)
            except ValueError:
                super().__setattr__(name, previous)
                raise
            self._backend.compiled.clear()

    def __dir__(self) -> list[str]:
        # Keras saves each optimizer that it finds among the attributes; `Saver` saves ours.
        return [name for name in super().__dir__() if name not in _INNER_ATTRIBUTES]

    # What subclasses fill in.

    def _set_up(self) -> None:
        """Finish construction."""

    def _changed(self, name: str) -> None:
        """Raise if the new value of a hyperparameter cannot be used."""

    def _inner_optimizers(self) -> Sequence[keras.optimizers.Optimizer]:
        return ()

    def _settle(self, variables: Sequence[Variable]) -> list[Settings]:
        """Prepare for `variables`, some of which are new, and return their settings."""
        return [Settings()] * len(variables)

    def _slots_for(self, entry: Entry) -> dict[str, Slot]:
        return {}

    def _whole_model_slots(self) -> dict[str, Slot]:
        return {}

    def _progress_names(self) -> tuple[str, ...]:
        return ("joined_at", "started")

    def _evaluation_weights(self) -> Iterator[tuple[Variable, Tensor]]:
        """Yield each variable whose weights to evaluate are not its own, with those weights."""
        for inner in self._inner_optimizers():
            if isinstance(inner, Base):
                yield from inner._evaluation_weights()

    # The rate.

    @property
    def iterations(self) -> Variable:
        """The number of updates made. Accumulated and skipped calls of `apply` do not count."""
        return self._counter

    def _assign_rate(self, rate: Any) -> None:
        if not ops.is_tensor(rate):
            rate = self._given_rate = hyperparameters.scheduled("learning_rate", rate)
        super().__setattr__("learning_rate", rate)

    def _exact_rate(self) -> float:
        """The rate variable's value, with the digits that float32 dropped from what was given."""
        value, given = np.asarray(stored_rate(self).numpy()), self._given_rate
        return (
            given if isinstance(given, float) and value.dtype.type(given) == value else float(value)
        )

    # Building.

    @Backend.untransformed
    def build(self, variables: Iterable[Variable]) -> None:
        """Make the state for `variables`. Variables that already have state keep it."""
        variables = list(variables)
        self._register(variables)
        self._set_default_variables(variables)

    def _register(self, variables: Sequence[Variable]) -> None:
        for variable in variables:
            if not is_variable(variable):
                raise TypeError(
                    f"Only variables can be trained. Received: {type(variable).__name__}. A "
                    "traced function must close over its variables, not take them as arguments."
                )
        ledger, keys = self._ledger, [self._key(variable) for variable in variables]
        _refuse_repeats(keys, variables)
        with self._backend.outside_trace():
            for variable in variables:
                self._backend.check_placement(variable)
            settings = self._settle(variables)
            new = [i for i, key in enumerate(keys) if key not in ledger.by_key]
            for i in new:
                entry = ledger.by_key[keys[i]] = Entry(
                    variables[i], len(ledger.by_key), settings[i]
                )
                entry.declared = {} if entry.frozen else self._slots_for(entry)
                entry.slots = {n: self._add_slot(entry, n, s) for n, s in entry.declared.items()}
            ledger.merge_order([ledger.by_key[key] for key in keys])
            if new:
                self._add_cohort(len(new))
            if not self.built:
                self._add_whole_model_state()
                self.built = True
            self._saver.finish()

    def _add_state(self, name: str, shape: Shape, initial: float, dtype: str, **kwargs: Any) -> Any:
        def filled(shape: Shape, dtype: str) -> Tensor:
            # Keras' `Constant` passes its value through float32.
            return ops.zeros(shape, dtype) + initial

        return self.add_variable(shape, filled if initial else "zeros", dtype, name=name, **kwargs)

    def _add_slot(self, entry: Entry, name: str, slot: Slot) -> Variable:
        shape = entry.shape if slot.shape is None else slot.shape
        name = f"{path_of(entry.variable).replace('/', '_')}_{name}"
        layout = layout_of(entry.variable) if slot.shape is None else None
        with self._backend.beside(entry.variable):
            return self._add_state(name, shape, slot.initial, entry.dtype, layout=layout)

    def _add_cohort(self, size: int) -> None:
        now, number = int(self._counter.numpy()), len(self._ledger.cohorts)
        self._ledger.cohorts.append(
            {
                n: self._add_state(f"{n}_{number}", (size,), now if n == "joined_at" else 0, "int")
                for n in self._progress_names()
            }
        )

    def _add_whole_model_state(self) -> None:
        ledger = self._ledger
        ledger.declared = self._whole_model_slots()
        for name, slot in ledger.declared.items():
            ledger.state[name] = self._add_state(name, slot.shape or (), slot.initial, ledger.dtype)
        rate = stored_rate(self)
        if is_variable(rate) and rate is not self._given_rate and rate.dtype < ledger.dtype:
            self._replace_rate(
                self._add_state("learning_rate", (), self._exact_rate(), ledger.dtype)
            )

    # Applying.

    def _entries_for(
        self, grads: Sequence[Tensor], variables: Iterable[Variable] | None
    ) -> list[Entry]:
        """Check a call of `apply`, and make state for variables that are new."""
        if self._evaluating:
            raise RuntimeError("`apply` was called inside `evaluation_weights()`. Leave it first.")
        if variables is None and not self.built:
            raise ValueError("Pass the variables to `apply`, or call `build(variables)` first.")
        variables = list(self._default_variables if variables is None else variables)
        if len(grads) != len(variables):
            raise ValueError(f"Received {len(grads)} gradients for {len(variables)} variables.")
        known = self._ledger.by_key
        keys = [self._key(v) if is_variable(v) else None for v in variables]
        if not self.built:
            self.build(variables)
        elif self._saver.is_waiting or any(key not in known for key in keys):
            self._register(variables)
            self._set_default_variables([e.variable for e in self._ledger.in_model_order])
        _refuse_repeats(keys, variables)
        return [known[key] for key in keys]

    def _checked(self, gradient: Any, entry: Entry) -> Tensor:
        if gradient is None:
            return None
        gradient = self._backend.as_gradient(gradient, entry.dtype)
        sparse = self._backend.is_sparse(gradient)
        shape = (gradient.values if sparse else gradient).shape
        if getattr(shape, "rank", 0) is None:
            return ops.reshape(gradient, entry.shape)
        shape = (None, *shape[1:]) if sparse else tuple(shape)
        if shape != entry.shape and (
            len(shape) != len(entry.shape)
            or any(size not in (None, own) for size, own in zip(shape, entry.shape, strict=True))
        ):
            raise ValueError(
                f"The gradient for {path_of(entry.variable)} has shape {shape}, and the "
                f"variable has shape {entry.shape}."
            )
        return gradient

    def _default_entries(self) -> list[Entry]:
        return [self._ledger.by_key[self._key(v)] for v in self._default_variables]

    @Backend.untransformed
    def apply_gradients(self, grads_and_vars: Iterable[tuple[Tensor, Variable]]) -> Variable:
        pairs = list(grads_and_vars)
        self.apply([gradient for gradient, _ in pairs], [variable for _, variable in pairs])
        return self.iterations

    def stateless_apply(
        self, optimizer_variables: Sequence[Tensor], grads: Any, trainable_variables: Any
    ) -> Any:
        if self.built and len(trainable_variables) != len(self._default_variables):
            raise ValueError(
                f"The optimizer was built for {len(self._default_variables)} variables, and is "
                f"given {len(trainable_variables)}. After freezing or thawing layers, call "
                "`model.optimizer.build(model.trainable_variables)`."
            )
        return super().stateless_apply(optimizer_variables, grads, trainable_variables)

    # Evaluation weights.

    def _started_entries(self) -> list[Entry]:
        started = self._ledger.read_progress("started")
        return [entry for entry in self._ledger.entries if started[entry.row] and entry.slots]

    def use_evaluation_weights(self) -> None:
        """Put the weights to evaluate in the model, and keep the trained ones on the host."""
        if Backend.is_tracing():
            raise RuntimeError(
                "Weights cannot be swapped inside a `tf.function`. Do it around one."
            )
        in_place = self._held.current()
        for variable, weight in self._evaluation_weights():
            entry = self._ledger.by_key[self._key(variable)]
            if entry not in in_place:
                self._held.replace(entry, weight)

    def use_training_weights(self) -> None:
        """Undo `use_evaluation_weights`, except for variables that were assigned since."""
        self._held.current()
        self._held.restore(keep=set())

    @contextlib.contextmanager
    def evaluation_weights(self) -> Iterator[None]:
        """Have the weights to evaluate in the model for the length of a `with` block."""
        already, was_evaluating = self._held.current(), self._evaluating
        self._evaluating = True
        try:
            self.use_evaluation_weights()
            yield
        finally:
            self._evaluating = was_evaluating
            self._held.restore(keep=already)

    # Saving.

    @property
    def variables(self) -> list[Variable]:
        return super().variables + [v for i in self._inner_optimizers() for v in i.variables]

    def set_weights(self, weights: Sequence[np.ndarray]) -> None:
        shapes = [tuple(variable.shape) for variable in self.variables]
        if [np.shape(weight) for weight in weights] != shapes:
            raise ValueError(
                f"The optimizer has variables of shapes {shapes}, and is given "
                f"{[np.shape(weight) for weight in weights]}. It must be built first."
            )
        for variable, weight in zip(self.variables, weights, strict=True):
            variable.assign(weight)

    def save_own_variables(self, store: Any) -> None:
        self._saver.save(store)

    def load_own_variables(self, store: Any) -> None:
        self._saver.load(store)

    def _trained(self) -> list[Variable]:
        """The variables that a reloaded model would build this optimizer on."""
        return [e.variable for e in self._ledger.in_model_order if e.variable.trainable]

    def _serialize(self, name: str) -> Any:
        if name != "learning_rate":
            return hyperparameters.serialize(getattr(self, name))
        rate = stored_rate(self)
        return self._exact_rate() if is_variable(rate) else hyperparameters.serialize(rate)

    def get_config(self) -> dict[str, Any]:
        return {name: self._serialize(name) for name in self._declaration.fields}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        optimizer = cls(
            **{k: hyperparameters.deserialize(v, custom_objects) for k, v in config.items()}
        )
        optimizer._saver.same_model = True
        return optimizer


def _no_rate() -> float:
    """Stands in for the rate of a wrapper, so that Keras makes no variable for it."""
    return 0.0


def _refuse_repeats(keys: Sequence[Any], variables: Sequence[Variable]) -> None:
    if len(set(keys)) < len(keys):
        repeated = next(v for v, key in zip(variables, keys, strict=True) if keys.count(key) > 1)
        raise ValueError(f"{path_of(repeated)} is listed twice. List it once, with one gradient.")
