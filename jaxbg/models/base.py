"""What every background model provides."""

import abc
import inspect
from collections.abc import Callable
from typing import Any, cast

from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Part
from jaxbg._base.per_pixel import over_pixels


class Model[StateT = Any, MeasurementT = Any](Part, abc.ABC):
    """Pure functions of one pixel's state and measurement, each a pytree of arrays.

    What else a model can do, it declares with the classes of `jaxbg.models.capabilities`.
    """

    @property
    def warmup(self) -> int:
        """How many measurements must be learnt before scores mean anything."""
        return 4

    @property
    def uses_neighbours(self) -> bool:
        """Whether `score_image` is more than `score` at each pixel."""
        return False

    @property
    def block_side(self) -> int:
        """The side of the squares of pixels that share one state."""
        return 1

    @property
    def window(self) -> int | None:
        """The `samples` setting, if the size of the state is in proportion to one."""
        return None

    @abc.abstractmethod
    def init(self, measurement: MeasurementT) -> StateT:
        """The state before anything is learnt. `measurement` comes from the first frame."""

    @abc.abstractmethod
    def score(self, state: StateT, measurement: MeasurementT) -> Array:
        """A scalar that is larger the less the measurement looks like background."""

    @abc.abstractmethod
    def update(self, state: StateT, measurement: MeasurementT, learn: Array, tick: Array) -> StateT:
        """The state after learning the measurement, or the same state if `learn` is false.

        `tick` counts the earlier updates. All pixels share it, whether they learnt or not.
        """

    def score_image(self, state: StateT, measurement: MeasurementT) -> Array:
        """The plane of scores, from planes of states and measurements."""
        return self.over_image(self.score)(state, measurement)

    def over_image[**Arguments, Result](
        self, method: Callable[Arguments, Result]
    ) -> Callable[Arguments, Result]:
        """One of this model's methods as a function of planes: `m.over_image(m.init)(planes)`."""
        function, bind = cast(Any, method).__func__, inspect.signature(method).bind

        def over_planes(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            # Only positional arguments can be mapped over the pixels.
            bound = bind(*arguments, **named)
            if bound.kwargs:
                raise TypeError(f"over_image can pass {', '.join(bound.kwargs)} only by position")
            return self._apply(function, *bound.args)

        return over_planes

    def _apply[Result](self, function: Callable[..., Result], *planes: Any) -> Result:
        # The model is an argument too, because its settings may be maps.
        return over_pixels(function)(self, *planes)


class ImageModel[StateT = Any, MeasurementT = Any](Model[StateT, MeasurementT]):
    """A model that looks at neighbours. Its methods take and return whole planes."""

    @property
    def uses_neighbours(self) -> bool:
        return True

    def _apply[Result](self, function: Callable[..., Result], *planes: Any) -> Result:
        return function(filters.shrink_maps(self, self.block_side), *planes)
