from collections.abc import Iterable, Sequence
from typing import Any

import keras

from .._engine.backends.active import Backend
from .._engine.classes.composite import Composite, as_optimizer, build_inner
from .._engine.options import selection
from .._engine.options.checks import serialize
from .._engine.options.groups import Settings
from .._engine.types import Tensor, Variable
from ._keras2 import Keras2Methods


def _checked(spec: dict[str, Any]) -> dict[str, Any]:
    weights = spec["weights"]
    if isinstance(weights, list) and weights and all(isinstance(name, str) for name in weights):
        weights = selection.Saved([name.removesuffix(":0") for name in weights], [], 0)
    return {
        "optimizer": as_optimizer("optimizer", spec["optimizer"]),
        "weights": selection.checked("weights", weights),
    }


class MultiOptimizer(Keras2Methods, Composite):
    """Trains each part of a model with its own optimizer, as `tfa.optimizers.MultiOptimizer` does.

    Choose it when the parts need different algorithms. For different learning rates alone, a
    `tf_optzoo.Group` is simpler. Variables in no part are not trained. `learning_rate` is that of
    the first optimizer, and setting it scales the others by the same factor.

    Args:
        optimizers_and_layers: Pairs of an optimizer and a layer, a model or a list of layers.
            Defaults to `None`.
        optimizer_specs: Instead of that, what `create_optimizer_spec` returns for each pair.
            Defaults to `None`.
        name: The optimizer's name. Defaults to `"MultiOptimizer"`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> body, head = keras.layers.Dense(8), keras.layers.Dense(1)
        >>> model = keras.Sequential([keras.Input((4,)), body, head])
        >>> pairs = [(tf_optzoo.SGD(1e-4), body), (tf_optzoo.Adam(1e-2), head)]
        >>> model.compile(tfa.optimizers.MultiOptimizer(pairs), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/discriminative_layer_training.py)
    """

    optimizers_and_layers: Any = None
    optimizer_specs: Any = None
    name: str = "MultiOptimizer"

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        values = super()._bind(args, kwargs)
        pairs, specs = values["optimizers_and_layers"], values["optimizer_specs"]
        if bool(pairs) == bool(specs):
            raise RuntimeError("Give exactly one of `optimizers_and_layers` and `optimizer_specs`.")
        specs = [_checked(s) for s in specs or [self.create_optimizer_spec(*p) for p in pairs]]
        scales = {spec["optimizer"].loss_scale_factor for spec in specs}
        if len(scales) > 1:
            raise ValueError(f"One loss has one `loss_scale_factor`. Received: {scales}")
        return values | {"optimizers_and_layers": None, "optimizer_specs": specs}

    @classmethod
    def create_optimizer_spec(
        cls, optimizer: keras.optimizers.Optimizer, layers_or_model: Any
    ) -> dict[str, Any]:
        return {"optimizer": optimizer, "weights": layers_or_model}

    @property
    def optimizers(self) -> list[keras.optimizers.Optimizer]:
        """The inner optimizers, each once."""
        return list({id(s["optimizer"]): s["optimizer"] for s in self.optimizer_specs}.values())

    def _inner_optimizers(self) -> Sequence[keras.optimizers.Optimizer]:
        return self.optimizers

    @property
    def iterations(self) -> Variable:
        return next((o for o in self.optimizers if o.built), self.optimizers[0]).iterations

    def _shares(self, variables: Sequence[Variable]) -> list[tuple[Any, list[int]]]:
        """Each optimizer that has some of `variables`, with their places."""
        places: dict[int, set[int]] = {id(optimizer): set() for optimizer in self.optimizers}
        for spec in self.optimizer_specs:
            chosen = selection.select(spec["weights"], variables)
            places[id(spec["optimizer"])] |= {i for i, own in enumerate(chosen) if own}
        return [(o, sorted(places[id(o)])) for o in self.optimizers if places[id(o)]]

    def _settle(self, variables: Sequence[Variable]) -> list[Settings]:
        shares = self._shares(variables)
        if variables and not shares:
            raise selection.nothing_matched("MultiOptimizer", variables)
        for optimizer, places in shares:
            build_inner(optimizer, [variables[i] for i in places])
        return super()._settle(variables)

    @Backend.untransformed
    def apply(
        self, grads: Iterable[Tensor], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        grads = list(grads)
        entries = self._entries_for(grads, trainable_variables)
        # All are checked first, so that a bad one for the last optimizer changes no weight.
        grads = [self._checked(g, entry) for g, entry in zip(grads, entries, strict=True)]
        if all(gradient is None for gradient in grads):
            raise ValueError("No gradients provided for any variable.")
        variables = [entry.variable for entry in entries]
        for optimizer, places in self._shares(variables):
            if any(grads[i] is not None for i in places):
                optimizer.apply([grads[i] for i in places], [variables[i] for i in places])

    def finalize_variable_values(self, var_list: Sequence[Variable]) -> None:
        for optimizer, places in self._shares(var_list):
            optimizer.finalize_variable_values([var_list[i] for i in places])

    def _serialize(self, name: str) -> Any:
        if name != "optimizer_specs":
            return super()._serialize(name)
        return [
            {
                "optimizer": serialize(spec["optimizer"]),
                "weights": selection.to_config(spec["weights"], self._state.ledger.trained()),
            }
            for spec in self.optimizer_specs
        ]
