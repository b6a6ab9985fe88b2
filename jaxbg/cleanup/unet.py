"""A small U-Net, as a dict of matrices and a function."""

import itertools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

type Network = Mapping[str, Any]

# Channels at each level, from half the picture's size down.
_WIDTHS = 32, 24, 40, 64
# How many of the first level's channels reach the last layer.
_HEAD = 16
_LEVELS = range(1, len(_WIDTHS))
# Or a GPU would round the factors to 10 bits, and give other masks.
_EXACT = lax.Precision.HIGHEST


def untrained(inputs: int, random: np.random.Generator) -> Network:
    """Random weights. Each layer is a matrix, and a bias under the same name with `_bias`."""
    shapes = {"stem": (inputs, _WIDTHS[0]), "head": (_HEAD, 4)}
    for level, (outer, inner) in enumerate(itertools.pairwise(_WIDTHS), 1):
        shapes[f"down{level}"] = 4 * outer, inner
        shapes[f"before{level}"] = shapes[f"after{level}"] = 9 * inner, inner
        shapes[f"up{level}"] = inner, 4 * (_HEAD if level == 1 else outer)
    network: dict[str, np.ndarray] = {}
    for name, (rows, columns) in shapes.items():
        spread = (0.5 if name.startswith(("before", "after")) else 1) / np.sqrt(rows)
        network[name] = random.normal(0, spread, (rows, columns)).astype(np.float32)
        network[f"{name}_bias"] = np.zeros(columns, np.float32)
    return network


def log_odds(network: Network, planes: Array) -> Array:
    """From (N, H / 2, W / 2, channels) to (N, H, W), rounded up to whole blocks of 4×4."""

    def biased(name: str, x: Array) -> Array:
        return x + lax.expand_dims(network[f"{name}_bias"], range(x.ndim - 1))

    def dense(name: str, x: Array) -> Array:
        return biased(name, jnp.dot(x, network[name], precision=_EXACT))

    def block(name: str, x: Array) -> Array:
        return x + jax.nn.relu(biased(name, _convolved(x, network[name])))

    # The first level works on each pixel alone, so it can stay in the layout of the second.
    folded = _folded(planes)
    grid = folded.shape[:3]
    stem = jax.nn.relu(dense("stem", folded.reshape(*grid, 4, -1)))
    skips = [block("before1", dense("down1", stem.reshape(*grid, -1)))]
    for level in _LEVELS[1:]:
        skips.append(block(f"before{level}", dense(f"down{level}", _folded(skips[-1]))))
    x = skips.pop()
    for level in reversed(_LEVELS[1:]):
        skip, raised = skips.pop(), _unfolded(dense(f"up{level}", block(f"after{level}", x)))
        x = skip + raised[:, : skip.shape[1], : skip.shape[2]]
    raised = dense("up1", block("after1", x)).reshape(*grid, 4, _HEAD)
    odds = dense("head", jax.nn.relu(stem[..., :_HEAD] + raised))
    return _unfolded(_unfolded(odds.reshape(*grid, -1)))[..., 0]


def _convolved(x: Array, matrix: Array) -> Array:
    kernel = matrix.reshape(3, 3, x.shape[-1], -1)
    layout = "NHWC", "HWIO", "NHWC"
    return lax.conv_general_dilated(
        x, kernel, (1, 1), "SAME", dimension_numbers=layout, precision=_EXACT
    )


def _folded(x: Array) -> Array:
    """Each 2×2 block as one pixel with four times the channels."""
    x = jnp.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2), (0, 0)))
    count, height, width, channels = x.shape
    blocks = x.reshape(count, height // 2, 2, width // 2, 2 * channels).swapaxes(2, 3)
    return blocks.reshape(count, height // 2, width // 2, 4 * channels)


def _unfolded(x: Array) -> Array:
    count, height, width, channels = x.shape
    blocks = x.reshape(count, height, width, 2, channels // 2).swapaxes(2, 3)
    return blocks.reshape(count, 2 * height, 2 * width, channels // 4)
