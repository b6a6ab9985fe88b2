"""Any iterable of frames, through `lax.scan` a chunk at a time, in constant memory."""

import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.xla import aligned_zeros, compiled, on_cpu, owned
from jaxbg._driver.detector import Detection, Detector, State
from jaxbg._driver.stages import Draft, advance, report
from jaxbg._driver.stepping import init

# Enough to hide the cost of a call, and few enough for a chunk's results to stay in the cache.
_CHUNK_PIXELS = 650_000
# An accelerator has no such cache, and each call costs it more.
_ACCELERATOR_CHUNK_PIXELS = 16_000_000
_LONGEST_CHUNK = 32
# Each call gets its working memory anew, which for large planes costs as much as two frames do.
_SHORTEST_IF_HEAVY = 12


class Stream(Iterator[Detection]):
    """One `Detection` of NumPy arrays for each frame, in order. Made by `stream`."""

    def __init__(
        self,
        detector: Detector,
        frames: Iterable[Any],
        state: State | None,
        learn: Any,
        chunk: int | None,
        scores: bool,
    ) -> None:
        if chunk is not None and chunk < 1:
            raise JaxbgError(f"chunk must be at least 1, not {chunk}")
        self._detector, self._scores = detector, scores
        # One chunk is scored while the next is read. A live source cannot wait for that.
        self._ahead = 0 if chunk else 1
        chunks = _chunks(detector, frames, chunk, 1 + self._ahead)
        self._state = _copy(state)
        results = self._results(chunks, jnp.asarray(owned(learn, bool)))
        # The first results of a delayed detector describe frames from before this stream.
        self._aligned = itertools.islice(results, detector.delay, None)

    def __next__(self) -> Detection:
        return next(self._aligned)

    @property
    def state(self) -> State | None:
        """A copy of the state after all the frames read so far: `state.count` of them.

        Frames are read ahead of the results. It is None until there has been a frame.
        """
        return _copy(self._state)

    def _results(
        self, chunks: Iterator[tuple[np.ndarray, int]], learn: Array
    ) -> Iterator[Detection]:
        last = None
        pending: deque[tuple[Detection, int]] = deque()

        def rest() -> Iterator[Detection]:
            while pending:
                yield from _split(*pending.popleft())
            if last is not None:
                yield from self._flush(last, length, learn)

        try:
            for last, length in chunks:
                state = init(self._detector, last[0]) if self._state is None else self._state
                self._state, found = self._scanned(state, last, length, learn)
                pending.append((found, length))
                # A short chunk is the first or the last, and its results are wanted at once.
                while len(pending) > self._ahead * (length == len(last)):
                    yield from _split(*pending.popleft())
        except Exception:
            # A source that breaks still gets a result for every frame that it gave.
            if self._has_state():
                yield from rest()
            raise
        yield from rest()

    def _scanned(
        self, state: State, frames: np.ndarray, length: int, learn: Array
    ) -> tuple[State, Detection]:
        state, found = _scan_chunk(
            self._detector, state, frames, length, learn, scores=self._scores
        )
        return state, jax.copy_to_host_async(found)

    def _has_state(self) -> bool:
        return self._state is not None and not self._state.count.is_deleted()

    def _flush(self, last: np.ndarray, length: int, learn: Array) -> Iterator[Detection]:
        """The results that a delay still holds back, from repeats of the final frame."""
        if not self._detector.delay or self._state is None:
            return
        state, repeats = _copy(self._state), np.repeat(last[length - 1 : length], len(last), 0)
        for done in range(0, self._detector.delay, len(last)):
            count = min(len(last), self._detector.delay - done)
            state, found = self._scanned(state, repeats, count, jnp.zeros_like(learn))
            yield from _split(found, count)


def stream(
    detector: Detector,
    frames: Iterable[Any],
    state: State | None = None,
    learn: Any = True,
    chunk: int | None = None,
    scores: bool = True,
) -> Stream:
    """Run a detector over any iterable of frames, in constant memory.

    The caller's state stays valid. If the source raises, the results so far come first.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        frames: any iterable of frames as for `step`, all of one size.
        state: where to start. By default, nothing has been learnt.
        learn: whether to learn: a flag, or an (H, W) array of flags.
        chunk: how many frames are read before any is scored. Give 1 for a live source.
        scores: whether results hold `score` and `margin`. Without them, large frames go faster.

    Returns:
        An iterator with one `Detection` of NumPy arrays for each frame. Its `state` attribute is a
        copy of the state after all the frames read so far.
    """
    return Stream(detector, frames, state, learn, chunk, scores)


def _chunks(
    detector: Detector, frames: Iterable[Any], size: int | None, buffers: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Stacks of one shape, and how many of each one's frames are real.

    Frames are copied as they come, because a camera may reuse its own buffer. A stack is written
    over when `buffers` more have been asked for.
    """
    stack, length = None, 0
    try:
        for index, frame in enumerate(frames):
            frame = pictures.checked(frame, levels=detector.levels)
            if stack is None:
                shape = size or _chunk_length(detector, frame.shape), *frame.shape
                stacks = itertools.cycle(aligned_zeros(shape, frame.dtype) for _ in range(buffers))
                stack = next(stacks)
            if (frame.shape, frame.dtype) != (stack.shape[1:], stack.dtype):
                raise JaxbgError(
                    f"frame {index} is {pictures.describe(frame.shape)} {frame.dtype}, but the "
                    f"frames before it are {pictures.describe(stack.shape[1:])} {stack.dtype}"
                )
            stack[length] = frame
            length += 1
            # The first result does not wait for a whole chunk.
            if length == len(stack) or (index == detector.delay and not size):
                yield stack, length
                stack, length = next(stacks), 0
    except Exception:
        if stack is not None and length:
            yield stack, length
        raise
    if stack is not None and length:
        yield stack, length


def _chunk_length(detector: Detector, shape: tuple[int, ...]) -> int:
    is_heavy = detector.factor(shape) == 1 or detector.moving
    shortest = _SHORTEST_IF_HEAVY if is_heavy else 1
    pixels = _CHUNK_PIXELS if on_cpu() else _ACCELERATOR_CHUNK_PIXELS
    return min(max(pixels // (shape[0] * shape[1]), shortest), _LONGEST_CHUNK)


def _split(found: Detection, length: int) -> Iterator[Detection]:
    fields = [[None] * length if field is None else np.asarray(field)[:length] for field in found]
    return map(Detection._make, zip(*fields, strict=True))


@compiled
def _copy(state: Any) -> Any:
    return jax.tree.map(jnp.copy, state)


@functools.partial(compiled, donate_argnums=1, static_argnames="scores")
def _scan_chunk(
    detector: Detector, state: State, frames: Any, length: int, learn: Array, scores: bool
) -> tuple[State, Detection]:
    """Scan the first `length` frames. One program serves full chunks and the last, short one."""
    # Jitted so that it is traced once, for its shapes and for the loop.
    run = jax.jit(advance)
    shapes = jax.eval_shape(run, detector, state, frames[0], learn)[1]

    def step_if_real(state: State, item: tuple[Array, Array]) -> tuple[State, Draft]:
        frame, position = item
        return lax.cond(
            position < length,
            lambda: run(detector, state, frame, learn),
            lambda: (state, jax.tree.map(jnp.zeros_like, shapes)),
        )

    state, draft = lax.scan(step_if_real, state, (frames, jnp.arange(len(frames))))
    found = report(detector, state, draft, frames)
    return state, found if scores else found._replace(score=None, margin=None)  # type: ignore[arg-type]
