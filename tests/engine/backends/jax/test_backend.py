"""The programs that JAX makes of an update."""

import jax
import keras
import pytest

import tf_optzoo as zoo
from tests.support import weights

pytestmark = pytest.mark.backends("jax")


def test_small_state_needs_no_float32_temporary_of_the_model_s_size():
    trained = [keras.Variable("ones", (256, 256), "bfloat16") for _ in range(16)]
    optimizer = zoo.AdamW(state_dtype="int8", weight_rounding="stochastic")
    optimizer.build(trained)
    state, arrays = ([v.value for v in each] for each in (optimizer.variables, trained))
    step = jax.jit(optimizer.stateless_apply, donate_argnums=(0, 2)).lower(state, arrays, arrays)
    assert step.compile().memory_analysis().temp_size_in_bytes < 4 * 16 * 256 * 256


@pytest.mark.parametrize("make", [zoo.SOAP, zoo.KLShampoo])
def test_every_product_asks_for_float32(make):
    trained, optimizer = weights(), make()
    optimizer.build(trained)
    state, arrays = ([v.value for v in each] for each in (optimizer.variables, trained))
    with jax.default_matmul_precision("bfloat16"):
        program = jax.jit(optimizer.stateless_apply).lower(state, arrays, arrays).as_text()
    products = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)
