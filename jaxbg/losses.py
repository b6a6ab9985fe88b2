"""Soft masks, and losses on them that `jax.grad` can follow.

Every loss takes margins of any shape, truth of that shape (boolean, or CDnet's labels, of which
the unscored ones are left out) and a temperature in the margin's units. Lower is better.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.labels import classes
from jaxbg.evaluation.objects import MIN_AREA
from jaxbg.io.events.boxes import part_numbers

# Added to pixel counts, so that a stretch with none of a class has a finite loss and gradient.
_ONE_PIXEL = 1.0
# A square root has no gradient at 0.
_ROOT_FLOOR = 1e-12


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


def pixels_and_objects(
    margin: ArrayLike,
    truth: ArrayLike,
    temperature: ArrayLike = 1.0,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """1 − √(F × object F) of the soft mask. In object F, all objects count alike.

    An object is a hit by the share of it that is marked. False alarms count as one false object
    for each typical object's area, which is the geometric mean. With no objects, the loss is 1 − F.

    Args:
        margin: margins of shape (..., H, W), such as `Detection.margin`.
        truth: booleans or CDnet's labels, of the same shape.
        temperature: the softness of the mask, in the margin's units.
        weights: `object_weights(truth)`. It is needed only if `truth` is traced, as the
            arguments of a function under `jit` are.

    Returns:
        A scalar. Lower is better.
    """
    _, false_alarms, _, _ = _soft_counts(margin, truth, temperature)
    weights = jnp.asarray(object_weights(truth) if weights is None else weights)
    if weights.shape != jnp.shape(margin):
        raise JaxbgError(f"Weights of shape {weights.shape} do not fit {jnp.shape(margin)}")
    hits, objects = jnp.sum(weights * soft_mask(margin, temperature)), weights.sum()
    # An object's weights add up to 1, so their entropy is the log of its area.
    log_area = jax.scipy.special.entr(weights).sum() / jnp.maximum(objects, 1)
    object_f = 2 * hits / jnp.maximum(hits + objects + false_alarms / jnp.exp(log_area), 1)
    pixel_f = 1 - f_measure(margin, truth, temperature)
    both = pixel_f * jnp.where(objects > 0, object_f, pixel_f)
    return 1 - jnp.sqrt(both + _ROOT_FLOOR)


def object_weights(truth: ArrayLike, min_area: float = MIN_AREA) -> np.ndarray:
    """Weights that add up to 1 over each object. It uses NumPy, so it is not for `jit`.

    Args:
        truth: booleans or CDnet's labels, of shape (..., H, W).
        min_area: connected parts of the foreground with fewer pixels are not objects.

    Returns:
        1 / area on each object and 0 elsewhere, in the truth's shape.
    """
    if isinstance(truth, jax.core.Tracer):
        raise JaxbgError(
            "Objects cannot be found in traced truth: call object_weights(truth) outside `jit`, "
            "and pass the result to the loss as `weights`"
        )
    labels = np.asarray(truth)
    if labels.ndim < 2:
        raise JaxbgError(f"Objects need truth of shape (..., H, W), not {labels.shape}")
    foreground, _ = classes(labels, labels.shape)
    weights = np.zeros(labels.shape, np.float32)
    for frame in np.ndindex(labels.shape[:-2]):
        numbers = part_numbers(foreground[frame])
        areas = np.bincount(numbers)
        weights[frame][foreground[frame]] = ((areas >= min_area) / areas)[numbers]
    return weights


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
