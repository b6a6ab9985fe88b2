"""Models run on one pixel, whose measurements are the rows of a NumPy array."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg.features.local import Jet
from jaxbg.models.sequence import learn_in_order


def columns(rows):
    entries = tuple(jnp.asarray(np.transpose(rows), jnp.float32))
    return Jet(*entries) if len(entries) == len(Jet._fields) else entries


def online(model, rows):
    return jax.jit(learn_in_order)(model, columns(rows))


def batch(model, rows):
    return jax.jit(type(model).fit)(model, columns(rows))


def scores(model, state, rows):
    each = jax.jit(jax.vmap(type(model).score, (None, None, 0)))
    return np.asarray(each(model, state, columns(rows)), float)


def dense(triangle):
    lower = np.array([[*row, *[0] * (len(triangle) - len(row))] for row in triangle], float)
    return lower + np.tril(lower, -1).T
