"""A model's online rule, run over one pixel's measurements."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg.models.base import Model


def learn_in_order(model: Model, measurements: Any) -> Any:
    """The state after `update` on each of these measurements, which have a leading time axis."""

    def learn(state: Any, item: tuple[Any, Array]) -> tuple[Any, None]:
        measurement, tick = item
        return model.update(state, measurement, jnp.array(True), tick), None

    start = model.init(jax.tree.map(lambda entry: entry[0], measurements))
    ticks = jnp.arange(len(jax.tree.leaves(measurements)[0]))
    return lax.scan(learn, start, (measurements, ticks))[0]
