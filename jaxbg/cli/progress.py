"""The progress bar of `jaxbg detect`, and its closing summary."""

import contextlib
import logging
import time
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from jaxbg.io.reading.recording import Frame
from jaxbg.io.reading.source import Source


class Progress(contextlib.ExitStack):
    """Counts frames, under a bar for the current source if there is a terminal."""

    def __init__(self, delay: int) -> None:
        super().__init__()
        self.frames = 0
        self._delay = delay
        self._foreground = 0.0
        self._source: Source | None = None
        self._began = time.perf_counter()

    def __enter__(self) -> Self:
        self._bar = self.enter_context(tqdm(unit=" frames", disable=None, leave=False))
        self.enter_context(logging_redirect_tqdm([logging.getLogger("jaxbg")]))
        return self

    def add(self, frame: Frame, mask: np.ndarray) -> None:
        source = frame.at.source
        if source is not self._source:
            self._source = source
            self._bar.set_description(Path(source.name).name, refresh=False)
            self._bar.reset(source.count and source.count - frame.at.number)
            if source.live:
                tqdm.write(f"watching {source.name}, {self._delay} frame(s) behind; Ctrl-C stops")
        self.frames += 1
        self._foreground += np.count_nonzero(mask) / mask.size
        self._bar.update()

    def summary(self, warmup: int) -> str:
        seconds = time.perf_counter() - self._began
        line = (
            f"{self.frames} frames in {seconds:.1f} s ({self.frames / seconds:.0f} frames/s), "
            f"{self._foreground / self.frames:.1%} foreground"
        )
        if self._source and self._source.live:
            line += f", {self._source.dropped} frames dropped"
        if self.frames <= warmup - self._delay:
            line += f"; this model finds nothing in its first {warmup - self._delay} frames"
        return line
