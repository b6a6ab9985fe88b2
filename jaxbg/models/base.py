"""What every background model provides."""

import abc
from typing import Any

from jax import Array

from jaxbg.parts import Part
from jaxbg.pixels import over_pixels


class Model(Part, abc.ABC):
    """Pure functions of one pixel's state and measurement, each a pytree of arrays.

    A model may also have `fit(measurements) -> state`, a batch estimate from measurements with a
    leading time axis, and `draw(state, measurement, choice, normals) -> score`, the score of a
    point drawn from its own density.
    """

    @property
    def warmup(self) -> int:
        """How many measurements must be learnt before scores mean anything."""
        return 4

    @abc.abstractmethod
    def init(self, measurement: Any) -> Any:
        """The state before anything is learnt. `measurement` comes from the first frame."""

    @abc.abstractmethod
    def score(self, state: Any, measurement: Any) -> Array:
        """A scalar that is larger the less the measurement looks like background."""

    @abc.abstractmethod
    def update(self, state: Any, measurement: Any, learn: Array, tick: Array) -> Any:
        """The state after learning the measurement, or the same state if `learn` is false.

        `tick` counts the earlier updates. All pixels share it, whether they learnt or not.
        """

    def on_image(self, method: str, *arguments: Any) -> Any:
        """Call one of the methods above at every pixel."""
        return over_pixels(getattr(type(self), method))(self, *arguments)


class ImageModel(Model):
    """A model that looks at neighbours. Its methods take and return whole planes."""

    def on_image(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)
