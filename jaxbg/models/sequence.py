"""A model's online rule, run over one pixel's measurements."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg.models.base import Model


def learn_in_order[StateT, MeasurementT](
    model: Model[StateT, MeasurementT], measurements: MeasurementT
) -> StateT:
    """The state after `update` on each of these measurements, which have a leading time axis."""

    def learn(state: StateT, item: tuple[MeasurementT, Array]) -> tuple[StateT, None]:
        measurement, tick = item
        return model.update(state, measurement, jnp.array(True), tick), None

    start = model.init(jax.tree.map(lambda entry: entry[0], measurements))
    ticks = jnp.arange(len(jax.tree.leaves(measurements)[0]), dtype=jnp.int32)
    return lax.scan(learn, start, (measurements, ticks))[0]
