"""What a model may be able to do besides `init`, `score` and `update`.

A model declares a capability by inheriting from its class. As with `collections.abc`, defining the
method is enough too. Every method is for one pixel, unless the model is an `ImageModel`.
"""

import abc
import inspect
from typing import Any

from jax import Array

from jaxbg._base.errors import JaxbgError
from jaxbg.models.algebra import Vector


class Capability(abc.ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        if Capability not in cls.__bases__:
            return NotImplemented
        # A setting may have a method's name, as the bandwidth `KernelDensity.flow` does.
        methods = (getattr(other, name, None) for name in cls.__abstractmethods__)
        return all(map(inspect.isfunction, methods))


class FitsInBatch(Capability):
    @abc.abstractmethod
    def fit(self, measurements: Any) -> Any:
        """The state estimated from measurements with a leading time axis."""


class DrawsSamples(Capability):
    @abc.abstractmethod
    def draw(self, state: Any, measurement: Any, choice: Array, normals: Array) -> Array:
        """The score of a point drawn from the model's own density, or NaN if it has none yet."""


class LearnsBackground(Capability):
    @abc.abstractmethod
    def background(self, state: Any, measurement: Any) -> Vector:
        """The level of each channel of the empty scene."""


class LearnsFlow(Capability):
    @abc.abstractmethod
    def flow(self, state: Any) -> Vector:
        """The usual motion to the right and down, in pixels a frame."""


class LearnsResidual(Capability):
    @abc.abstractmethod
    def residual(self, state: Any) -> Array:
        """The mean squared error with which the model describes what it has learnt, levels²."""


def require[Able: Capability](model: object, capability: type[Able]) -> Able:
    """`model`, or an error that names what it does not learn."""
    if not isinstance(model, capability):
        (method,) = capability.__abstractmethods__
        raise JaxbgError(f"{type(model).__name__} learns no {method}")
    return model
