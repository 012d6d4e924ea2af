"""What the engine asks of a backend, answered for one device that runs each op as it comes."""

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import keras
from keras import ops

from .types import Refs, Tensor, Tensors, Variable

Body: TypeAlias = Callable[[Refs, Tensors], Tensors]


class Call(NamedTuple):
    """A kernel's `body`, to run on references to `variables`, compiled if `jit`.

    Calls with the same `key`, shapes and dtypes share one trace. So `body` reaches variables
    through its references only, and `key` holds all else that it depends on.
    """

    key: Hashable
    body: Body
    variables: dict[str, Variable]
    inputs: Tensors
    jit: bool


class Cell:
    """A `Ref` that holds a write until the kernel has ended."""

    def __init__(self, value: Tensor) -> None:
        self.value = value
        self.written: Tensor = None

    def read(self) -> Tensor:
        return self.value

    def write(self, value: Tensor) -> None:
        self.written = ops.cast(value, self.value.dtype)


def run_on_values(body: Body, values: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
    """Run a kernel as a pure function. Return what it wrote, and its outputs."""
    cells = {name: Cell(value) for name, value in values.items()}
    outputs = body(dict(cells), inputs)
    return {name: c.written for name, c in cells.items() if c.written is not None}, outputs


class PlainBackend:
    """One optimizer's link to the framework, and the owner of its compiled kernels."""

    checkpoint_base: type = object

    def __init__(self) -> None:
        self.compiled: dict[Hashable, Any] = {}

    def run(self, call: Call) -> Tensors:
        values = {name: variable.value for name, variable in call.variables.items()}
        written, outputs = self.evaluate(call, values)
        for name, value in written.items():
            call.variables[name].assign(value)
        return outputs

    def run_all(self, calls: Sequence[Call]) -> list[Tensors]:
        """Run independent calls, one a weight. The weight is each one's first variable."""
        return [self.run(call) for call in calls]

    def evaluate(self, call: Call, values: Tensors) -> tuple[Tensors, Tensors]:
        return run_on_values(call.body, values, call.inputs)

    def run_update(self, key: Hashable, update: Callable[[Any], None], inputs: Any) -> None:
        """Call `update(inputs)`, a series of kernels, wherever the variables have a copy."""
        update(inputs)

    @staticmethod
    def is_variable(value: Any) -> bool:
        return isinstance(value, keras.Variable)

    @staticmethod
    def untransformed(function: Callable[..., Any]) -> Callable[..., Any]:
        """Keep the framework from rewriting `function`'s source while it traces."""
        return function

    @staticmethod
    def is_tracing() -> bool:
        return False

    def outside_trace(self) -> contextlib.AbstractContextManager[Any]:
        """A context in which variables can be made, read and assigned for real."""
        return contextlib.nullcontext()

    def beside(self, variable: Variable) -> contextlib.AbstractContextManager[Any]:
        """A context in which new variables land on `variable`'s devices."""
        return contextlib.nullcontext()

    def check_placement(self, variable: Variable) -> None:
        """Raise if the optimizer cannot update `variable` where it lives."""

    @staticmethod
    def replica_count() -> int:
        """The number of replicas that each hold a share of the gradients right now."""
        return 1

    def sum_over_replicas(self, gradients: Sequence[Tensor], by_maximum: Sequence[bool]) -> list:
        """Combine the replicas' gradients: by their sum, or by their maximum where asked."""
        return list(gradients)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        return value if ops.is_tensor(value) else ops.convert_to_tensor(value, dtype)

    @staticmethod
    def is_sparse(gradient: Tensor) -> bool:
        """Whether `gradient` is a set of rows. Only TensorFlow has such gradients."""
        return False
