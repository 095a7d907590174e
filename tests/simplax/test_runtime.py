"""Prepared products, and work that overlaps."""

import threading

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from simplax.runtime.overlap import one_ahead
from simplax.runtime.products import PREPARED, prepared, prepared_products


@pytest.mark.parametrize("on_cpu", [True, False])
@pytest.mark.parametrize("rows", [1, 3])
def test_bfloat16_rounds_the_operands_and_not_the_sum(on_cpu, rows):
    rng = np.random.default_rng(0)
    states, kernel, bias = (
        rng.normal(size=shape).astype("f4") for shape in [(rows, 1, 512), (512, 1024), (1024,)]
    )
    params = {"kernel": kernel, "bias": bias}
    variables = {"params": params, PREPARED: prepared(params, "bfloat16", on_cpu)}
    with prepared_products(on_cpu):
        found = jax.jit(nn.Dense(1024).apply)(variables, states)
    rounded = [array.astype(jnp.bfloat16).astype("f8") for array in (states, kernel)]
    assert found.dtype == jnp.float32
    np.testing.assert_allclose(found, rounded[0] @ rounded[1] + bias, atol=1e-3)


def test_the_next_item_runs_while_the_caller_has_this_one():
    started = [threading.Event() for _ in range(3)]
    results = one_ahead(lambda item: started[item].set() or -item, range(3))
    assert next(results) == 0
    assert started[1].wait(30) and not started[2].is_set()
    assert list(results) == [-1, -2]


def test_an_error_comes_after_the_results_before_it():
    results = one_ahead(lambda item: 1 / item, [2, 0, 1])
    assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
