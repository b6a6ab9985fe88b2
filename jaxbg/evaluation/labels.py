"""CDnet's labels, and what each means for scoring."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbg.errors import JaxbgError

BACKGROUND = 0
SHADOW = 50
OUTSIDE = 85
UNKNOWN = 170
FOREGROUND = 255
LABELS = (BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND)


def classes(truth: ArrayLike, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Where truth is foreground, and where it is background. Unscored pixels are neither.

    `truth` is boolean or holds CDnet's labels, and must have the `shape` of what it judges.
    """
    truth = jnp.asarray(truth)
    if truth.shape != shape:
        raise JaxbgError(f"Truth of shape {truth.shape} cannot judge a result of shape {shape}")
    if truth.dtype == bool:
        return truth, ~truth
    if not jnp.issubdtype(truth.dtype, jnp.integer):
        raise JaxbgError(f"Truth must be boolean or hold whole-number labels, not {truth.dtype}")
    return truth == FOREGROUND, (truth == BACKGROUND) | (truth == SHADOW)
