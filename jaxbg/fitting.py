"""A state estimated from frames that show only background."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from jaxbg.admission import Admission
from jaxbg.detector import Detector, State
from jaxbg.errors import JaxbgError
from jaxbg.streaming import stream


def fit(detector: Detector, frames: Iterable[Any]) -> State:
    """Learn every pixel of every frame. The next frame given will have the index after theirs."""
    results = stream(detector.replace(admission=Admission()), frames)
    deque(results, maxlen=0)
    state = results.state
    if state is None:
        raise JaxbgError("fit needs at least one frame")
    return state._replace(admission=detector.admission.init(state.history[-1]))
