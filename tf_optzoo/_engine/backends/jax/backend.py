"""Kernels under `jax.jit`. Their sharding needs no code: it follows the arrays."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras
from keras import ops

from ...keras_private import layout_of
from ...types import Call, Kernel, Shape, Shares, Tensor, Tensors, Variable
from ..plain import Function, PlainBackend, run_on_values, surely
from .shards import gathered_if


def _in_conditional(kernel: Any, values: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
    def never(values: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
        written, outputs = kernel(values, inputs)
        return {name: values[name] for name in written}, jax.tree.map(ops.zeros_like, outputs)

    return jax.lax.cond(surely(values["weight"]), kernel, never, values, inputs)


class JaxBackend(PlainBackend):
    passes_state_in = True

    def evaluate(self, call: Call, values: Tensors) -> tuple[Tensors, Tensors]:
        if not call.jit:
            return super().evaluate(call, values)
        kernel, inputs = self._jitted(call.kernel), call.inputs.flat()
        # A loop over the rows of a divided array would gather it.
        if call.in_slabs and keras.distribution.distribution() is None:
            on_cpu = self._jitted(call.in_slabs)
            if not self.is_tracing():
                is_here = all(device.platform == "cpu" for device in values["weight"].devices())
                return (on_cpu if is_here else kernel)(values, inputs)
        elif call.is_bulky and self.is_tracing():
            on_cpu = functools.partial(_in_conditional, kernel)
        else:
            return kernel(values, inputs)
        return jax.lax.platform_dependent(values, inputs, cpu=on_cpu, default=kernel)

    def _jitted(self, kernel: Kernel) -> Callable[..., tuple[Tensors, Tensors]]:
        # No buffer is donated: the caller may still hold a weight's old array.
        if kernel not in self.compiled:
            self.compiled[kernel] = jax.jit(functools.partial(run_on_values, kernel))
        return self.compiled[kernel]

    def run_if(
        self, condition: Tensor, function: Callable[[], None], variables: Sequence[Variable]
    ) -> None:
        if not isinstance(condition, jax.core.Tracer):
            super().run_if(condition, function, variables)
            return
        # JAX cannot assign inside a conditional, so the function runs and may be undone.
        before = [variable.value for variable in variables]
        function()
        for variable, old in zip(variables, before, strict=True):
            if variable.value is not old:
                variable.assign(ops.where(condition, variable.value, old))

    @staticmethod
    def is_tracing() -> bool:
        return isinstance(jax.lax.stop_gradient(jax.lax.iota("int32", 0)), jax.core.Tracer)

    @staticmethod
    def with_exact_products(function: Function) -> Function:
        return jax.default_matmul_precision("highest")(function)

    def outside_trace(self) -> contextlib.AbstractContextManager[Any]:
        return jax.ensure_compile_time_eval() if self.is_tracing() else contextlib.nullcontext()

    def layout_along(self, variable: Variable, axes: Sequence[int | None]) -> Any:
        layout = layout_of(variable)
        if not isinstance(layout, jax.sharding.NamedSharding):
            return super().layout_along(variable, axes)
        names = [*layout.spec, *[None] * len(variable.shape)]
        chosen = [axis if axis is None else names[axis] for axis in axes]
        return jax.sharding.NamedSharding(layout.mesh, jax.sharding.PartitionSpec(*chosen))

    def layout_over_replicas(self, layout: Any, shape: Shape) -> Any:
        distribution = keras.distribution.distribution()
        if distribution is None or distribution.batch_dim_name is None:
            return layout
        mesh, batch = distribution.device_mesh, distribution.batch_dim_name
        spec = () if layout is None else getattr(layout, "backend_layout", layout).spec
        names = [*spec, *[None] * len(shape)][: len(shape)]
        replicas = mesh.backend_mesh.shape[batch]
        free = [i for i, size in enumerate(shape) if names[i] is None and size % replicas == 0]
        if batch in names or not free:
            return layout
        names[free[0]] = batch
        return keras.distribution.TensorLayout(names, mesh)

    def sharing(self, weights: Sequence[tuple[Variable, Shares]], due: Tensor) -> Any:
        if not isinstance(due, jax.core.Tracer) or keras.distribution.distribution() is None:
            return contextlib.nullcontext()
        return gathered_if(due, [weight for weight, _ in weights], self.layout_over_replicas)

    @staticmethod
    def bitcast(x: Tensor, dtype: str) -> Tensor:
        return jax.lax.bitcast_convert_type(x, dtype)

    @staticmethod
    def compile_function(function: Function, donate_first: bool = False) -> Function:
        return jax.jit(function, donate_argnums=(0,) * donate_first)

    @classmethod
    def require(cls, valid: Tensor, values: Tensor, requirement: str) -> Tensor:
        is_abstract = isinstance(valid, jax.core.Tracer)
        return valid if is_abstract else super().require(valid, values, requirement)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        return ops.convert_to_tensor(value, None if ops.is_tensor(value) else dtype, sparse=False)
