"""Each contender, as a function that makes one update and waits for it to end."""

import contextlib
import functools
import importlib.util
from collections.abc import Callable
from typing import Any, TypeAlias

import keras
import numpy as np

import tf_optzoo
from benchmarks.common.shapes import Shapes
from benchmarks.speed.models import Task

Update: TypeAlias = Callable[[], object]
LIBRARIES = {"tf_optzoo": tf_optzoo, "Keras": keras.optimizers}


def arrays(shapes: Shapes) -> list[np.ndarray]:
    stream = np.random.default_rng(0)
    return [stream.random(shape, "float32") + 0.5 for shape in shapes]


def make_optimizer(library: str, algorithm: str, **extra: Any) -> keras.optimizers.Optimizer:
    name = "Lamb" if (library, algorithm) == ("Keras", "LAMB") else algorithm
    options = {"LAMB": {"weight_decay": 0.01}, "SGD": {"momentum": 0.9}}.get(algorithm, {})
    return getattr(LIBRARIES[library], name)(1e-4, **options, **extra)


def on_tensorflow(
    library: str, algorithm: str, shapes: Shapes, mode: str, dtype: str = "float32", **extra: Any
) -> Update:
    import tensorflow as tf

    strategy = two_replicas() if mode == "replicas" else tf.distribute.get_strategy()
    with strategy.scope():
        weights = [keras.Variable(x, dtype=dtype) for x in arrays(shapes)]
        # Read from variables, gradients cost no argument handling, and cannot be folded.
        sources = [tf.Variable(tf.cast(x, dtype)) for x in arrays(shapes)]
        optimizer = make_optimizer(library, algorithm, **extra)
        optimizer.build(weights)
    if mode == "eager":
        return functools.partial(optimizer.apply, list(map(tf.identity, sources)), weights)

    def update() -> None:
        optimizer.apply([source.value() for source in sources], weights)

    step = functools.partial(strategy.run, update) if mode == "replicas" else update
    return tf.function(step, jit_compile=mode == "xla", autograph=False)


@functools.cache
def two_replicas() -> Any:
    import tensorflow as tf

    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def _jitted(step: Callable[[Any, Any], Any], state: Any, shapes: Shapes) -> Update:
    import jax

    gradients, compiled = jax.device_put(arrays(shapes)), jax.jit(step, donate_argnums=0)

    def update() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, gradients))

    return update


def on_jax(library: str, algorithm: str, shapes: Shapes) -> Update:
    weights = [keras.Variable(x) for x in arrays(shapes)]
    optimizer = make_optimizer(library, algorithm)
    optimizer.build(weights)
    state = ([w.value for w in weights], [v.value.copy() for v in optimizer.variables])
    return _jitted(lambda s, g: optimizer.stateless_apply(s[1], g, s[0]), state, shapes)


def on_torch(library: str, algorithm: str, shapes: Shapes) -> Update:
    import torch

    weights = [keras.Variable(x) for x in arrays(shapes)]
    optimizer, (gradients, wait) = make_optimizer(library, algorithm), _torch_tensors(shapes)
    optimizer.build(weights)
    return torch.no_grad()(lambda: (optimizer.apply(gradients, weights), wait()))


def with_optax(algorithm: str, shapes: Shapes) -> Update:
    import jax
    import optax

    rule = getattr(optax, algorithm.lower())(1e-4, weight_decay=0.01)

    def step(state: Any, gradients: Any) -> Any:
        changes, slots = rule.update(gradients, state[1], state[0])
        return optax.apply_updates(state[0], changes), slots

    weights = [jax.numpy.array(x) for x in arrays(shapes)]
    return _jitted(step, (weights, rule.init(weights)), shapes)


def _torch_tensors(shapes: Shapes) -> tuple[list[Any], Callable[[], None]]:
    import torch

    on_gpu = torch.cuda.is_available()
    tensors = [torch.tensor(x, device="cuda" if on_gpu else "cpu") for x in arrays(shapes)]
    return tensors, torch.cuda.synchronize if on_gpu else lambda: None


def fused_adamw(shapes: Shapes) -> Update:
    import torch

    weights, wait = _torch_tensors(shapes)
    for weight in weights:
        weight.grad = weight.clone()
    optimizer = torch.optim.AdamW(weights, 1e-4, fused=True)
    return lambda: (optimizer.step(), wait())


def eight_bit_adamw(shapes: Shapes) -> tuple[Update, Any]:
    """torchao's update, and its optimizer."""
    from torchao.optim import AdamW8bit

    weights, wait = _torch_tensors(shapes)
    for weight in weights:
        weight.grad = weight.clone()
    optimizer = AdamW8bit(weights, 1e-4)
    return lambda: (optimizer.step(), wait()), optimizer


def plain_pass(shapes: Shapes) -> Update:
    """One read of the gradients, and one read and write of three arrays of their size."""
    size = sum(int(np.prod(shape)) for shape in shapes)
    (gradient, state), wait = _torch_tensors([(size,), (3, size)])
    return lambda: (state[0].add_(gradient), state[1:].neg_(), wait())


def through_fit(library: str, make_task: Callable[[], Task], mode: str) -> Update:
    """A whole training step with AdamW."""
    with two_replicas().scope() if mode == "replicas" else contextlib.nullcontext():
        model, *batch = make_task()
        model.compile(
            make_optimizer(library, "AdamW"),
            "sparse_categorical_crossentropy",
            run_eagerly=mode == "eager",
            jit_compile=mode in ("xla", "jit"),
        )
    return functools.partial(model.train_on_batch, *batch)


def no_arithmetic(shapes: Shapes) -> Update:
    """A `tf.function` that only reads and writes back as many variables as AdamW must."""
    import tensorflow as tf

    variables = [[tf.Variable(x) for _ in range(4)] for x in arrays(shapes)]

    def touch() -> None:
        for gradient, *written in variables:
            gradient.value()
            for variable in written:
                variable.assign(variable.value(), read_value=False)

    return tf.function(touch, autograph=False)


def embedding_step(optimizer: keras.optimizers.Optimizer, rows: int) -> Update:
    """A training step that looks up 1,024 rows of a table that is 64 wide."""
    import tensorflow as tf

    layers = [keras.layers.Embedding(rows, 64), keras.layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((16,), dtype="int32"), *layers, keras.layers.Dense(1)])
    model.compile(optimizer, "mse", jit_compile=False)
    optimizer.build(model.trainable_variables)
    ids = tf.constant(np.random.default_rng(0).integers(0, rows, (64, 16)), "int32")
    return functools.partial(tf.function(model.train_step), (ids, tf.ones((64, 1))))


def sparse_update(optimizer: keras.optimizers.Optimizer) -> Update:
    """The update alone, for 256 rows of a table of 500,000 × 64."""
    import tensorflow as tf

    table = keras.Variable("zeros", shape=(500_000, 64))
    rows, values = tf.Variable(tf.range(256) * 1000), tf.Variable(tf.ones((256, 64)))
    optimizer.build([table])

    def update() -> None:
        gradient = tf.IndexedSlices(values.value(), rows.value(), tf.constant([500_000, 64]))
        optimizer.apply([gradient], [table])

    return tf.function(update, autograph=False)


def with_diagnostics(make_task: Callable[[], Task], mode: str) -> Update:
    """The step of `through_fit`, traced while `Diagnostics` measures."""
    step: Any = through_fit("tf_optzoo", make_task, mode)
    diagnostics, optimizer = tf_optzoo.Diagnostics(), step.func.__self__.optimizer

    def update() -> None:
        with diagnostics.watch(optimizer):
            step()

    return update


def peers(algorithm: str, shapes: Shapes) -> dict[str, Callable[[], Update]]:
    """The contenders from other frameworks, of those that are installed."""
    found: dict[str, Callable[[], Update]] = {}
    if importlib.util.find_spec("optax"):
        found["optax"] = functools.partial(with_optax, algorithm, shapes)
    if importlib.util.find_spec("torch") and algorithm == "AdamW":
        found["PyTorch fused"] = functools.partial(fused_adamw, shapes)
        found["plain pass"] = functools.partial(plain_pass, shapes)
    return found
