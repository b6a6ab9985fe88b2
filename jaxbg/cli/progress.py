"""The progress bar of `jaxbg detect`."""

import contextlib
import logging
from pathlib import Path
from typing import Self

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from jaxbg.io.reading.recording import Frame
from jaxbg.io.reading.source import Source


class Progress(contextlib.ExitStack):
    """A bar for the current source, if there is a terminal."""

    def __init__(self, delay: int) -> None:
        super().__init__()
        self._delay = delay
        self._source: Source | None = None

    def __enter__(self) -> Self:
        self._bar = self.enter_context(tqdm(unit=" frames", disable=None, leave=False))
        self.enter_context(logging_redirect_tqdm([logging.getLogger("jaxbg")]))
        return self

    def add(self, frame: Frame) -> None:
        source = frame.at.source
        if source is not self._source:
            self._source = source
            self._bar.set_description(Path(source.name).name, refresh=False)
            self._bar.reset(source.count and source.count - frame.at.number)
            if source.live:
                tqdm.write(f"watching {source.name}, {self._delay} frame(s) behind; Ctrl-C stops")
        self._bar.update()
