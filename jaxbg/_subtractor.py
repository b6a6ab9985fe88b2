"""A detector behind the interface of OpenCV's background subtractors."""

import functools
import logging
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg import maps, presets
from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import Detector, State, is_ready
from jaxbg._driver.stages import advance, report
from jaxbg._driver.stepping import init

_log = logging.getLogger(__name__)


class BackgroundSubtractor:
    """Takes the place of `cv2.createBackgroundSubtractorMOG2()`. It keeps its own state.

    Args:
        detector: the settings. By default, `jaxbg.presets.default()`.
    """

    def __init__(self, detector: Detector | None = None) -> None:
        self.detector = presets.default() if detector is None else detector
        self._state: State | None = None
        self._has_explained_rate = False

    def apply(
        self, image: Any, fgmask: np.ndarray | None = None, learningRate: float = -1
    ) -> np.ndarray:
        """Classify one frame and learn from it.

        Args:
            image: a grey, BGR or BGRA frame.
            fgmask: an array for the result. As in OpenCV, one of another size or type is not used.
            learningRate: 0 learns nothing once the detector has warmed up, and 1 starts anew from
                this frame. With any other value, the detector learns at its own pace.

        Returns:
            An (H, W) uint8 mask, which is 255 on the foreground and 0 elsewhere.
        """
        if image is None:
            raise JaxbgError("the frame is None, as OpenCV gives it after the end of a video")
        image = pictures.checked(image, levels=self.detector.levels)
        if 0 < learningRate < 1 and not self._has_explained_rate:
            self._has_explained_rate = True
            _log.warning("learningRate=%g acts as -1: a detector has its own rates", learningRate)
        if self._state is None or learningRate >= 1:
            self._state = init(self.detector, _as_rgb(image))
        self._state, mask = _apply(self.detector, self._state, image, learningRate != 0)
        if fgmask is None or (fgmask.shape, fgmask.dtype) != (mask.shape, mask.dtype):
            return np.array(mask)
        fgmask[...] = mask
        return fgmask

    def getBackgroundImage(self) -> np.ndarray | None:
        """Picture the scene without its objects.

        Returns:
            A uint8 picture with the frames' own channels, or None before the first frame.
        """
        if self._state is None:
            return None
        picture = np.asarray(maps.background(self.detector, self._state))
        if picture.ndim == 2 and self._state.frame_shape[2] == 3:
            picture = np.dstack([picture] * 3)
        return np.ascontiguousarray((255 * _as_rgb(picture)).round(), np.uint8)


def _as_rgb(image: Any) -> Any:
    return image[..., 2::-1] if image.shape[2:] in ((3,), (4,)) else image


@functools.partial(compiled, donate_argnums=1)
def _apply(detector: Detector, state: State, image: Array, learn: Any) -> tuple[State, Array]:
    frame = _as_rgb(image)
    # A moving detector is also not ready while its view is lost, which must not end a freeze.
    is_warm = is_ready(detector.replace(moving=False), state)
    state, draft = advance(detector, state, frame, learn | ~is_warm)
    return state, 255 * report(detector, state, draft, frame).mask.astype(jnp.uint8)
