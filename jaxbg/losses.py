"""Soft masks, and losses on them that `jax.grad` can follow.

Every loss takes margins of any shape, truth of that shape (boolean, or CDnet's labels, of which
the unscored ones are left out) and a temperature in the margin's units. Lower is better.
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxbg.evaluation.labels import classes

# Added to pixel counts, so that a stretch with none of a class has a finite loss and gradient.
_ONE_PIXEL = 1.0


def soft_mask(margin: ArrayLike, temperature: ArrayLike = 1.0) -> Array:
    """sigmoid(margin / temperature): above ½ just where the hard mask is set.

    Args:
        margin: margins of any shape, such as `Detection.margin`.
        temperature: the softness of the mask, in the margin's units.

    Returns:
        Values between 0 and 1, of the margin's shape.
    """
    return jax.nn.sigmoid(jnp.asarray(margin) / temperature)


def f_measure(margin: ArrayLike, truth: ArrayLike, temperature: ArrayLike = 1.0) -> Array:
    """1 − F, with hits and false alarms counted on the soft mask.

    Args:
        margin: margins of any shape, such as `Detection.margin`.
        truth: booleans or CDnet's labels, of the same shape.
        temperature: the softness of the mask, in the margin's units.

    Returns:
        A scalar. Lower is better.
    """
    hits, false_alarms, positives, _ = _soft_counts(margin, truth, temperature)
    return (false_alarms + positives - hits) / (hits + false_alarms + positives + _ONE_PIXEL)


def cross_entropy(margin: ArrayLike, truth: ArrayLike, temperature: ArrayLike = 1.0) -> Array:
    """The mean negative log probability that the soft mask gives to the truth.

    Args:
        margin: margins of any shape, such as `Detection.margin`.
        truth: booleans or CDnet's labels, of the same shape.
        temperature: the softness of the mask, in the margin's units.

    Returns:
        A scalar. Lower is better.
    """
    foreground, background = classes(truth, jnp.shape(margin))
    scored = foreground | background
    logits = jnp.asarray(margin) / temperature
    each = optax.losses.sigmoid_binary_cross_entropy(logits, foreground.astype(logits.dtype))
    return each.sum(where=scored) / jnp.maximum(scored.sum(dtype=each.dtype), _ONE_PIXEL)


def capped_misses(
    margin: ArrayLike, truth: ArrayLike, temperature: ArrayLike = 1.0, *, false_alarm: float
) -> Array:
    """The miss rate, plus log(false-alarm rate / `false_alarm`) where that is positive.

    Args:
        margin: margins of any shape, such as `Detection.margin`.
        truth: booleans or CDnet's labels, of the same shape.
        temperature: the softness of the mask, in the margin's units.
        false_alarm: the share of the background that may be marked.

    Returns:
        A scalar. Lower is better.
    """
    hits, false_alarms, positives, negatives = _soft_counts(margin, truth, temperature)
    excess = _log_ratio(false_alarms, false_alarm * negatives)
    return (positives - hits) / (positives + _ONE_PIXEL) + jax.nn.relu(excess)


def false_alarm_gap(
    margin: ArrayLike, truth: ArrayLike, temperature: ArrayLike = 1.0, *, false_alarm: float
) -> Array:
    """|log(false-alarm rate / `false_alarm`)|. It needs no foreground.

    Args:
        margin: margins of any shape, such as `Detection.margin`.
        truth: booleans or CDnet's labels, of the same shape.
        temperature: the softness of the mask, in the margin's units.
        false_alarm: the share of the background that may be marked.

    Returns:
        A scalar. Lower is better.
    """
    _, false_alarms, _, negatives = _soft_counts(margin, truth, temperature)
    return jnp.abs(_log_ratio(false_alarms, false_alarm * negatives))


def _log_ratio(false_alarms: Array, allowed: Array) -> Array:
    return jnp.log((false_alarms + _ONE_PIXEL) / (allowed + _ONE_PIXEL))


def _soft_counts(
    margin: ArrayLike, truth: ArrayLike, temperature: ArrayLike
) -> tuple[Array, Array, Array, Array]:
    """Hits, false alarms, foreground pixels and background pixels."""
    soft = soft_mask(margin, temperature)
    foreground, background = classes(truth, soft.shape)
    return (
        soft.sum(where=foreground),
        soft.sum(where=background),
        foreground.sum(dtype=soft.dtype),
        background.sum(dtype=soft.dtype),
    )
