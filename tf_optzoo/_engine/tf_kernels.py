"""Kernels as TensorFlow functions that write their variables in place."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import tensorflow as tf

from . import tf_blocks
from .plain_backend import Call, run_on_values
from .tf_distribute import unwrap
from .tf_formula import Formula
from .tf_sparse import in_xla
from .types import Tensor, Tensors


class Resource:
    """A `Ref` to a variable's handle. In a replica, that is the replica's own copy."""

    def __init__(self, handle: Tensor, shape: tf.TensorShape, dtype: tf.DType) -> None:
        self.handle, self.shape, self.dtype = handle, shape, dtype

    def read(self) -> Tensor:
        value = tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=self.dtype)
        value.set_shape(self.shape)
        return value

    def write(self, value: Tensor) -> None:
        if not self.shape.is_compatible_with(value.shape):
            raise ValueError(f"The update turns a value of shape {self.shape} into {value.shape}.")
        tf.raw_ops.AssignVariableOp(resource=self.handle, value=tf.cast(value, self.dtype))

    def read_rows(self, rows: Tensor) -> Tensor:
        value = tf.raw_ops.ResourceGather(resource=self.handle, indices=rows, dtype=self.dtype)
        value.set_shape(rows.shape + self.shape[1:])
        return value

    def write_rows(self, rows: Tensor, value: Tensor) -> None:
        tf.raw_ops.ResourceScatterUpdate(
            resource=self.handle, indices=rows, updates=tf.cast(value, self.dtype)
        )


class _Bound:
    """A call, with the handles that its variables have in this replica."""

    def __init__(self, call: Call) -> None:
        self.call = call
        variables = {name: unwrap(variable) for name, variable in call.variables.items()}
        self.refs = {name: Resource(v.handle, v.shape, v.dtype) for name, v in variables.items()}
        self.arguments = [*self.refs.values(), *call.inputs.values()]
        types = tuple((tuple(x.shape), x.dtype) for x in self.arguments)
        self.signature = (call.key, call.jit, (*self.refs, *call.inputs), types)
        self.device = self.arguments[0].handle.device if self.refs else None
        self.size = self.arguments[0].shape.num_elements()

    def split(self, flat: Sequence[Tensor]) -> tuple[Tensors, Tensors]:
        """Name a value for each argument: the variables', and the inputs'."""
        return (
            dict(zip(self.refs, flat, strict=False)),
            dict(zip(self.call.inputs, flat[len(self.refs) :], strict=True)),
        )

    def placed(self) -> contextlib.AbstractContextManager[Any]:
        # XLA cannot reach a variable on another device.
        return tf.device(self.device) if self.refs else contextlib.nullcontext()

    @property
    def is_tunable(self) -> bool:
        """Whether this is a compiled call on a CPU that takes its weight whole, not by rows."""
        static = all(x.shape.is_fully_defined() for x in self.arguments)
        on_cpu = tf.DeviceSpec.from_string(self.device).device_type == "CPU"
        return self.call.jit and static and on_cpu


class Kernels:
    def __init__(self, traces: dict[Hashable, Any]) -> None:
        self._traces = traces

    def run(self, call: Call) -> Tensors:
        return self._run(_Bound(call))

    def run_all(self, calls: Sequence[Call]) -> list[Tensors]:
        all_bound = [_Bound(call) for call in calls]
        # Within one XLA program, the loops of several weights would not run side by side.
        if not in_xla():
            all_sizes = sum(bound.size for bound in all_bound)
            all_bound = [
                self._in_blocks(bound)
                if bound.is_tunable and tf_blocks.pays(bound.size, all_sizes)
                else bound
                for bound in all_bound
            ]
        return [self._run(bound) for bound in all_bound]

    def _run(self, bound: _Bound) -> Tensors:
        arguments = [*(ref.handle for ref in bound.refs.values()), *bound.call.inputs.values()]

        def update_kernel(*flat: Tensor) -> Tensors:
            handles, inputs = bound.split(flat)
            refs = {n: Resource(handles[n], ref.shape, ref.dtype) for n, ref in bound.refs.items()}
            return bound.call.body(dict(refs), inputs)

        if bound.signature not in self._traces:
            self._traces[bound.signature] = _trace(update_kernel, arguments, bound.call.jit)
        with bound.placed():
            return self._traces[bound.signature](*arguments)

    def _in_blocks(self, bound: _Bound) -> _Bound:
        """The same call, made block by block if its formula allows."""
        key = ("blocks", bound.signature)
        if key not in self._traces:

            def record(*flat: Tensor) -> None:
                values, inputs = bound.split(flat)
                results = run_on_values(bound.call.body, values, inputs)
                self._traces[key] = Formula(values, inputs, *results)

            _trace(record, bound.arguments, jit=False)
        formula = self._traces[key]
        if not tf_blocks.helps(formula):
            return bound
        return _Bound(bound.call._replace(key=key, body=functools.partial(tf_blocks.run, formula)))


def _trace(function: Callable[..., Any], arguments: Sequence[Any], jit: bool) -> Any:
    # With no enclosing graph or device, one trace serves every caller and replica.
    with tf.init_scope(), tf.device(None):
        traced = tf.function(function, autograph=False, jit_compile=jit or None)
        return traced.get_concrete_function(*(tf.TensorSpec(x.shape, x.dtype) for x in arguments))
