"""From functions of one pixel to functions of an image.

Every quantity lives in its own plane, with the pixels on the last two axes. Leaves with fewer
than two axes are shared by all pixels, and so are weights.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxbg._base.weights import is_weights


def over_pixels(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function of one pixel into a function of images, by `vmap`.

    Args:
        function: a function of pytrees of one pixel's arrays.

    Returns:
        The function, mapped over the last two axes of its arguments and results. Leaves with fewer
        than two axes, and the weights of parts, are shared by all pixels.
    """

    def mapped(*arguments: Any) -> Any:
        def axes(axis: int) -> Any:
            return jax.tree.map(
                lambda leaf: axis if is_plane(leaf) else None, arguments, is_leaf=is_weights
            )

        along_row = jax.vmap(function, axes(-1), -1)
        return jax.vmap(along_row, axes(-2), -2)(*arguments)

    return mapped


def at_pixel[Tree](tree: Tree, row: Any, column: Any) -> Tree:
    """Pick one pixel's share of a state, a measurement or a part.

    Args:
        tree: a pytree with its pixels on the last two axes.
        row: the pixel's y.
        column: the pixel's x.

    Returns:
        The same pytree without those axes.
    """
    return map_planes(lambda plane: plane[..., row, column], tree)


def is_plane(leaf: Any) -> bool:
    return not is_weights(leaf) and jnp.ndim(leaf) >= 2


def map_planes[Tree](function: Callable[[Any], Any], tree: Tree) -> Tree:
    """Apply `function` to each leaf that has pixels, and keep those that all pixels share."""
    return jax.tree.map(
        lambda leaf: function(leaf) if is_plane(leaf) else leaf, tree, is_leaf=is_weights
    )


def select[Tree](condition: ArrayLike, new: Tree, old: Tree) -> Tree:
    """`new` where `condition` holds and `old` elsewhere, leaf by leaf."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)
