"""The update rule: which pixels of a frame the model and the threshold may learn."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.cleanup import Evidence
from jaxbg.parts import Part, Setting, setting, static


class Admission(Part):
    """Works on whole planes. This base class admits every pixel."""

    def init(self, picture: Array) -> Any:
        return ()

    def admit(self, state: Any, margin: Array, evidence: Evidence) -> tuple[Any, Array]:
        """The new state, and which pixels may be learnt."""
        return state, jnp.ones(margin.shape, bool)


class Selective(Admission):
    """Keeps objects out of the model, until they have lasted long enough to be background."""

    patience: Setting = setting(300.0, "frames after which a change is background", low=0, high=1e7)
    guard: int = static(1, "radius around an object that is not learnt, px", low=0, high=32)

    def init(self, picture: Array) -> Array:
        return jnp.zeros(picture.shape[1:], jnp.float32)

    def admit(self, state: Array, margin: Array, evidence: Evidence) -> tuple[Array, Array]:
        # Lone alarms are learnt, or the threshold would never see its own tail.
        solid = imaging.box((margin > 0).astype(jnp.float32), 2) > 0.5
        blocked = imaging.dilate(solid.astype(jnp.float32), self.guard) > 0
        age = jnp.where(blocked, jnp.minimum(state + 1, 2 * self.patience + 1), 0.9 * state)
        return age, ~blocked | (age > self.patience)
