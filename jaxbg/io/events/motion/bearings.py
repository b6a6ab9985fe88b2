"""The scene's own coordinates, in which what stands still does so while the camera moves."""

from collections import OrderedDict

import numpy as np

from jaxbg.io.events.boxes import Box
from jaxbg.io.reading.recording import Frame

Pose = np.ndarray | None
"""The homography from the scene to a frame's source pixels, or None if they are the same."""

# Sizes in the scene may differ from those in the frame by up to this factor.
_MOST_STRETCH = 2.0


def mapped(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    across, down, depth = np.tensordot(matrix, [x, y, np.ones_like(x)], 1)
    return np.stack([across, down]) / np.maximum(depth, 1e-3)


class Bearings:
    """The poses of recent frames. The scene's coordinates are those of some earlier frame."""

    def __init__(self) -> None:
        self.pose: Pose = None
        self._poses: OrderedDict[float, np.ndarray] = OrderedDict()

    def follow(self, frame: Frame, since: float) -> None:
        """Take the next frame, and forget those before `since`."""
        if frame.motion is not None and (frame.motion != np.eye(3)).any():
            self.pose = frame.motion if self.pose is None else frame.motion @ self.pose
        if self.pose is not None:
            self._poses[frame.at.clock] = self.pose
        while len(self._poses) > 2 and next(iter(self._poses)) < since:
            self._poses.popitem(last=False)

    def of(self, frame: Frame) -> Pose:
        return self._poses.get(frame.at.clock)

    def placed(self, box: Box) -> Box:
        """Where in the scene a box of the latest frame is."""
        if self.pose is None:
            return box
        corners = self._corners(*box.edges)
        (x, y), (width, height) = corners.min(1), np.maximum(np.ptp(corners, axis=1), 1)
        area = box.area * width * height / (box.width * box.height)
        return Box(*map(round, (x, y, width, height, max(area, 1))))

    def is_stretched(self, size: tuple[int, int]) -> bool:
        """Whether the view has zoomed or turned too far for these coordinates to serve."""
        if self.pose is None:
            return False
        corners = self._corners(0, 0, *size)
        ratios = np.hypot(*(corners - np.roll(corners, -1, 1))) / (2 * size)
        return not (ratios.min() > 1 / _MOST_STRETCH and ratios.max() < _MOST_STRETCH)

    def renew(self, previous: Frame) -> np.ndarray:
        """Take the latest frame's coordinates, and give the map from those to the old ones."""
        assert self.pose is not None
        back, before = np.linalg.inv(self.pose), self.of(previous)
        self.pose, self._poses = None, OrderedDict({previous.at.clock: renewed(before, back)})
        return back

    def _corners(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        assert self.pose is not None
        x, y = np.array([[left, right, right, left], [top, top, bottom, bottom]], float)
        return mapped(np.linalg.inv(self.pose), x, y)


def renewed(pose: Pose, back: np.ndarray) -> np.ndarray:
    return back if pose is None else pose @ back
