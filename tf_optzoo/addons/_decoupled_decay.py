"""Addons' weight decay, `w −= weight_decay·w`, which the learning rate does not scale."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
from keras import ops

from .. import optimizers
from .._engine.backends.active import Backend
from .._engine.classes.optimizer import Optimizer
from .._engine.keras_private import WithoutKerasDecay, key_of
from .._engine.options import selection
from .._engine.options.checks import current_value, scheduled, serialize, shown
from .._engine.options.groups import Group
from .._engine.types import Step, Tensor, Variable
from ._keras2 import Keras2Rule, matches, patterns, renamed


class DecoupledWeightDecayExtension(WithoutKerasDecay, Keras2Rule):
    """Gives an optimizer class, of this package or of Keras, Addons' weight decay.

    List it before that class among the bases. Each update first removes the share `weight_decay` of
    each weight, whatever the learning rate. With a sparse gradient, only its rows decay.

    Args:
        weight_decay: A number, a schedule or a callable.
        exclude_from_weight_decay: Regular expressions for the names of variables that do not decay.
            Defaults to `None`.
        **kwargs: The arguments of the optimizer class.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> class NadamW(tfa.optimizers.DecoupledWeightDecayExtension, tf_optzoo.Nadam):
        ...     pass
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(NadamW(weight_decay=1e-5), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/weight_decay_optimizers.py)
    """

    sees_touched_rows = True
    _rate_decay = 0.0
    exclude_from_weight_decay: Any  # A list here, as in Addons, where Keras 3 has a method.

    def __init__(
        self, weight_decay: Any, exclude_from_weight_decay: list[str] | None = None, **kwargs: Any
    ) -> None:
        weight_decay = scheduled("weight_decay", weight_decay)
        super().__init__(weight_decay=weight_decay, **renamed(kwargs, "lr", "learning_rate"))  # type: ignore[call-arg]
        self.exclude_from_weight_decay = patterns(
            "exclude_from_weight_decay", exclude_from_weight_decay
        )
        self._decay_only: frozenset[Any] | None = None

    def _is_exempt(self, variable: Variable) -> bool:
        if self._decay_only is not None:
            return key_of(self, variable) not in self._decay_only
        return matches(self.exclude_from_weight_decay, variable)

    @Backend.untransformed
    def apply_gradients(
        self: Any,
        grads_and_vars: Iterable[tuple[Tensor, Variable]],
        name: str | None = None,
        decay_var_list: Sequence[Variable] | None = None,
    ) -> Variable:
        """Update the variables. Only `decay_var_list` decays, if given, for the whole run."""
        if decay_var_list:
            chosen = frozenset(key_of(self, v) for v in decay_var_list)
            if self.built and chosen != self._decay_only:
                raise ValueError("`decay_var_list` is fixed once the optimizer is built.")
            self._decay_only = chosen
        return super().apply_gradients(grads_and_vars)

    def get_config(self: Any) -> dict[str, Any]:
        config = super().get_config()
        if not self._rate_decay:
            del config["decay"]
        excluded = self.exclude_from_weight_decay
        return config | {
            "weight_decay": serialize(self.weight_decay),
            "exclude_from_weight_decay": None if excluded is None else list(excluded),
        }

    # Over this package's optimizers.

    def implied_groups(self: Any) -> list[Group]:
        exempt = Group(selection.Where(self._is_exempt), weight_decay=0.0, required=False)
        return [*super().implied_groups(), exempt]  # type: ignore[misc]

    def decay(self, weight: Tensor, step: Step) -> Tensor:
        decayed = weight - step.weight_decay * weight
        return decayed if step.touched is None else ops.where(step.touched, decayed, weight)

    # Over Keras' own.

    def build(self: Any, variables: Iterable[Variable]) -> None:
        variables = list(variables)
        super().build(variables)  # type: ignore[misc]
        self._exempt = frozenset(key_of(self, v) for v in variables if self._is_exempt(v))

    def __init_subclass__(cls: Any, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The engine decays by `decay`, and an override would make it take one weight at a time.
        if (
            issubclass(cls, Optimizer)
            and cls.update_step is DecoupledWeightDecayExtension.update_step
        ):
            cls.update_step = super().update_step  # type: ignore[misc]

    def update_step(self: Any, gradient: Tensor, variable: Variable, learning_rate: Any) -> None:
        if not isinstance(self, Optimizer) and key_of(self, variable) not in self._exempt:
            rate = ops.cast(current_value(self.weight_decay, self.iterations), variable.dtype)
            if Backend.is_sparse(gradient):
                touched = Backend.touched_rows(gradient, tuple(variable.shape))
                rate = rate * ops.cast(touched, rate.dtype)
            self.assign_sub(variable, rate * variable)
        super().update_step(gradient, variable, learning_rate)  # type: ignore[misc]


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    """Return a subclass of an optimizer class whose first argument is Addons' `weight_decay`.

    The learning rate does not multiply that decay. See `DecoupledWeightDecayExtension`.

    Args:
        base_optimizer: An optimizer class of this package or of Keras.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> NadamW = tfa.optimizers.extend_with_decoupled_weight_decay(tf_optzoo.Nadam)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(NadamW(weight_decay=1e-5, learning_rate=1e-3), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/weight_decay_optimizers.py)
    """
    if not (isinstance(base_optimizer, type) and issubclass(base_optimizer, keras.Optimizer)):
        raise TypeError(
            f"`base_optimizer` must be an optimizer class. Received: {shown(base_optimizer)}"
        )

    class OptimizerWithDecoupledWeightDecay(DecoupledWeightDecayExtension, base_optimizer):
        pass

    return OptimizerWithDecoupledWeightDecay


class AdamW(DecoupledWeightDecayExtension, optimizers.Adam):
    """Replaces `tfa.optimizers.AdamW`, with Addons' arguments and defaults.

    It is `tf_optzoo.Adam` with Addons' weight decay, which the learning rate does not multiply. At
    a learning rate of 0.001, the same number decays 1,000 times as fast as in Keras' `AdamW`.

    Args:
        weight_decay: The share of each weight that is removed in an update: a number, a schedule or
            a callable.
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        amsgrad: Whether to divide by the largest `v` so far. Defaults to `False`.
        name: The optimizer's name. Defaults to `"AdamW"`.
        **kwargs: `exclude_from_weight_decay`, a list of regular expressions for the names of
            variables that do not decay, and the arguments that all optimizers share.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.AdamW(weight_decay=1e-5, learning_rate=1e-3), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/weight_decay_optimizers.py)
    """

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 1e-3,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: Any = 1e-7,
        amsgrad: bool = False,
        name: str = "AdamW",
        **kwargs: Any,
    ) -> None:
        own: dict[str, Any] = {
            "beta_1": beta_1,
            "beta_2": beta_2,
            "epsilon": epsilon,
            "amsgrad": amsgrad,
        }
        super().__init__(weight_decay, learning_rate=learning_rate, name=name, **own, **kwargs)


class SGDW(DecoupledWeightDecayExtension, optimizers.SGD):
    """Replaces `tfa.optimizers.SGDW`, with Addons' arguments and defaults.

    It is `tf_optzoo.SGD(lazy=True)` with Addons' weight decay, which the learning rate does not
    multiply.

    Args:
        weight_decay: The share of each weight that is removed in an update: a number, a schedule or
            a callable.
        learning_rate: The size of the steps. Defaults to 0.001.
        momentum: The decay of the velocity. At 0 the optimizer keeps no state. Defaults to 0.
        nesterov: Whether to use Nesterov momentum, which steps by `momentum·u − lr·g`.
            Defaults to `False`.
        name: The optimizer's name. Defaults to `"SGDW"`.
        **kwargs: `exclude_from_weight_decay`, a list of regular expressions for the names of
            variables that do not decay, and the arguments that all optimizers share.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.SGDW(1e-5, learning_rate=0.1, momentum=0.9), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/weight_decay_optimizers.py)
    """

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 1e-3,
        momentum: Any = 0.0,
        nesterov: bool = False,
        name: str = "SGDW",
        **kwargs: Any,
    ) -> None:
        own: dict[str, Any] = {"momentum": momentum, "nesterov": nesterov, "lazy": True} | kwargs
        super().__init__(weight_decay, learning_rate=learning_rate, name=name, **own)
