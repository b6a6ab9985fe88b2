import contextlib
import functools
import http.server
import math
import threading
import time
import tracemalloc
from collections import deque
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile

from jaxbg.io import Box, ClipWriter, Recording, read_frames
from jaxbg.io.events.cutting import backlog
from jaxbg.io.reading.live import Pace
from tests.io.footage import crossing, write_pictures, write_video

AAC = ("aac", 16000)
# Fixed groups of 10 frames, with B-frames.
X264 = {"g": "10", "sc_threshold": "0", "bf": "2", "b_strategy": "0", "preset": "veryfast"}
X265 = "keyint=10:min-keyint=10:scenecut=0:open-gop=1:b-adapt=0:bframes=2:log-level=none"


@dataclass(eq=False)
class Span:
    first: object
    last: object
    number: int
    is_over: bool = False


class Finder:
    """Reports given (start, end) times `delay` seconds late, and as seldom as a finder may."""

    def __init__(self, *events, delay=0.0):
        self.settled, self.objects, self.undecided_since = deque(maxlen=8), [], math.inf
        self._events, self._delay, self._spans = events, delay, {}

    def update(self, frame):
        now = frame.at.clock + 1e-6
        self.objects = []
        for number, (start, end) in enumerate(self._events, 1):
            if start <= now <= end + 1e-5:
                self._spans.setdefault(number, Span(frame.at, frame.at, number)).last = frame.at
                self.objects = [(number, Box(40, 30, 10, 10, 100))]
        self._decide(now)

    def finish(self):
        self._decide(math.inf)

    def _decide(self, now):
        self.undecided_since = math.inf
        for number, span in self._spans.items():
            span.is_over = now > self._events[number - 1][1] + 0.5
            if now < span.first.clock + self._delay:
                self.undecided_since = min(self.undecided_since, span.first.clock)
            elif span not in self.settled:
                self.settled.append(span)


@functools.cache
def counting(length=100, first=0):
    """Noisy frames that show their number in binary along the top."""
    frames = crossing(length, visits=[], seed=first)
    bits = (np.arange(first, first + length)[:, None] >> np.arange(8)) & 1
    frames[:, :16] = 255 * bits.repeat(8, axis=1)[:, None, :, None]
    return frames


def numbers(path):
    return [int((f[8, 4::8, 1] > 128) @ (1 << np.arange(8))) for f in read_frames(path)]


def h264(path, frames=None, options=(), layout="yuv420p", **how):
    frames = counting() if frames is None else frames
    return write_video(path, frames, "libx264", layout, options=X264 | dict(options), **how)


def cut_clips(recording, folder, *events, delay=0.0, padding=1.0, **options):
    finder = Finder(*events, delay=delay)
    with ClipWriter(folder / "clips", padding, **options) as clips:
        for frame in recording if isinstance(recording, Recording) else Recording(recording):
            finder.update(frame)
            clips.update(frame, finder)
        finder.finish()
    assert len(list(clips.folder.iterdir())) == len(events)
    return clips


def times(path):
    return [frame.at.time for frame in Recording(path)]


def codecs(path):
    with av.open(path) as container:
        return [stream.codec_context.codec.canonical_name for stream in container.streams]


def beeps(path):
    """When each beep starts, in seconds after the first frame."""
    with av.open(path) as container:
        video = container.streams.video[0]
        zero = float(video.start_time * video.time_base)
        loud = [
            frame.time - zero + np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.3) / frame.rate
            for frame in container.decode(audio=0)
        ]
    moments = np.concatenate(loud)
    starts = moments[np.diff(moments, prepend=-1) > 0.5]
    return starts[starts > 0.2]  # The sound starts with a whole packet, so it may miss the first.


def assert_copied(clip, source, first, last):
    """The clip has the source's very frames, from `first` to just after `last`."""
    shown = numbers(clip)
    assert shown == list(range(first, first + len(shown)))
    assert last <= shown[-1] <= last + 3
    np.testing.assert_array_equal(
        list(read_frames(clip)), list(read_frames(source))[first : shown[-1] + 1]
    )


SOURCES = {
    "a.mp4": h264,
    "a.mov": h264,
    "a.mkv": h264,
    "a.ts": h264,
    "a.avi": h264,
    "open.mp4": functools.partial(h264, options={"x264-params": "open-gop=1"}),
    "pyramid.ts": functools.partial(h264, options={"bf": "3"}),
    "hevc.mkv": lambda path, **how: write_video(
        path, counting(), "libx265", "yuv420p", options={"x265-params": X265}, **how
    ),
    "mpeg4.avi": lambda path, **how: write_video(
        path, counting(), "mpeg4", "yuv420p", options={"g": "10", "sc_threshold": "999999"}, **how
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_packets_are_copied_from_the_key_frame_before_with_their_sound(name, tmp_path):
    # An AVI's muxer would delay the video to make room for the start of AAC.
    sound = ("pcm_s16le", 16000) if name.endswith(".avi") else AAC
    source = SOURCES[name](tmp_path / name, sound=sound)
    clips = cut_clips(source, tmp_path, (4.5, 6.2))
    path = clips.path_of(1)
    assert path.name == f"0001_{source.stem}_000045.mp4"
    assert_copied(path, source, 30, 72)
    np.testing.assert_allclose(np.diff(times(path)), 0.1, atol=1e-3)
    assert clips.lead_of(1) == pytest.approx(1.5)
    heard = beeps(source) - 3
    heard = heard[(heard > 0.5) & (heard < 4.2)]
    np.testing.assert_allclose(beeps(path)[-len(heard) :], heard, atol=0.005)


def test_a_stream_without_timestamps_is_copied(tmp_path):
    source = h264(tmp_path / "a.h264")
    assert_copied(cut_clips(source, tmp_path, (4.5, 6.2)).path_of(1), source, 30, 72)


def test_a_variable_rate_is_kept(tmp_path):
    stamps = np.cumsum([0, *np.random.default_rng(0).choice([0.04, 0.1, 0.3], 99)])
    source = h264(tmp_path / "a.mp4", times=stamps)
    for boxes in (False, True):
        clips = cut_clips(source, tmp_path, (stamps[45], stamps[70]), boxes=boxes)
        shown = stamps[numbers(clips.path_of(1))]
        np.testing.assert_allclose(times(clips.path_of(1)), shown - shown[0], atol=2e-3)
        assert clips.lead_of(1) == pytest.approx(stamps[45] - shown[0], abs=2e-3)


@pytest.mark.parametrize("sound", [("pcm_alaw", 8000), ("pcm_s16le", 96000)])
def test_sound_that_mp4_cannot_hold_is_converted_beside_copied_video(sound, tmp_path):
    source = h264(tmp_path / "a.mov", sound=sound)
    path = cut_clips(source, tmp_path, (4.5, 6.2)).path_of(1)
    assert codecs(path) == ["h264", "aac"]
    assert_copied(path, source, 30, 72)
    np.testing.assert_allclose(beeps(path), range(1, 5), atol=0.02)


@pytest.mark.parametrize("boxes", [False, True])
def test_rotation_and_pixel_aspect_are_kept(boxes, tmp_path):
    source = h264(tmp_path / "a.mov", rotation=90, aspect=Fraction(4, 3))
    path = cut_clips(source, tmp_path, (4.5, 5), padding=1.5, boxes=boxes).path_of(1)
    first, expected = next(read_frames(path)), list(read_frames(source))[30]
    assert np.abs(first - expected.astype(int)).mean() < 4
    with av.open(path) as container:
        stored = container.streams.video[0].sample_aspect_ratio, next(container.decode()).rotation
    assert stored == ((Fraction(3, 4), 0) if boxes else (Fraction(4, 3), 90))


def test_a_pixel_aspect_that_only_the_container_states_is_kept(tmp_path):
    source = tmp_path / "wide.mp4"
    with av.open(h264(tmp_path / "a.mp4")) as square, av.open(source, "w") as wide:
        stream = wide.add_stream_from_template(square.streams.video[0])
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        wide.mux([packet for packet in square.demux() if packet.size])
    with av.open(cut_clips(source, tmp_path, (4.5, 5)).path_of(1)) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2


def test_a_clip_with_converted_sound_does_not_look_cut_short(tmp_path):
    source = h264(tmp_path / "a.mov", fps=50, sound=("pcm_mulaw", 8000))
    assert_copied(cut_clips(source, tmp_path, (0.5, 1), padding=0).path_of(1), source, 20, 50)


def test_boxes_are_drawn_on_their_own_frames_even_for_a_late_event(tmp_path):
    source = h264(tmp_path / "a.mp4", sound=AAC)
    clips = cut_clips(source, tmp_path, (2.5, 3.2), delay=5, boxes=True)
    path = clips.path_of(1)
    assert numbers(path) == list(range(15, 43))
    assert clips.lead_of(1) == pytest.approx(1)
    magenta = [int(frame[35, 38, 0]) - frame[35, 38, 1].item() > 100 for frame in read_frames(path)]
    assert list(15 + np.flatnonzero(magenta)) == list(range(25, 33))
    np.testing.assert_allclose(beeps(path), [0.5, 1.5, 2.5], atol=0.02)


@pytest.mark.parametrize(
    ("codec", "layout", "copied"),
    [("mjpeg", "yuvj420p", "mjpeg"), ("libx264", "yuv444p", "h264"), ("ffv1", "bgr0", "h264")],
)
def test_video_is_encoded_for_mp4_or_for_browsers(codec, layout, copied, tmp_path):
    source = write_video(tmp_path / "a.mkv", counting(), codec, layout, sound=("ac3", 48000))
    assert codecs(cut_clips(source, tmp_path, (4.5, 6.2)).path_of(1)) == [copied, "ac3"]
    path = cut_clips(source, tmp_path, (4.5, 6.2), for_browsers=True).path_of(1)
    assert numbers(path) == list(range(35, 73))
    assert codecs(path) == ["h264", "aac"]
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"


def test_video_that_browsers_play_is_copied_for_them(tmp_path):
    source = h264(tmp_path / "a.ts")
    clips = cut_clips(source, tmp_path, (4.5, 6.2), for_browsers=True)
    assert_copied(clips.path_of(1), source, 30, 72)


def test_like_files_are_copied_across_their_join(tmp_path):
    sources = [h264(tmp_path / f"{n}.mp4", counting(50, n), sound=AAC) for n in (0, 50)]
    path = cut_clips(sources, tmp_path, (4.5, 6.2)).path_of(1)
    assert_copied(path, sources, 30, 72)
    np.testing.assert_allclose(beeps(path)[[0, 2, 3]], [1, 3, 4], atol=0.005)


@pytest.mark.parametrize("second", ["other video", "other sound", "first sound", "pictures"])
def test_unlike_files_are_encoded_across_their_join(second, tmp_path):
    sound = {} if second == "first sound" else {"sound": AAC}
    first, frames = h264(tmp_path / "a.mp4", counting(50), **sound), counting(50, 50)
    later = {
        "other video": lambda: h264(tmp_path / "b.mp4", frames, {"profile": "main"}, sound=AAC),
        "other sound": lambda: h264(tmp_path / "b.mov", frames, sound=("pcm_alaw", 8000)),
        "first sound": lambda: h264(tmp_path / "b.mp4", frames, sound=AAC),
        "pictures": lambda: write_pictures(tmp_path / "b", frames),
    }[second]()
    path = cut_clips(Recording([first, later], fps=10), tmp_path, (4.5, 6.2)).path_of(1)
    assert numbers(path) == list(range(30, 73))
    np.testing.assert_allclose(times(path), np.arange(43) / 10, atol=1e-3)
    heard = {"first sound": range(2, 5), "pictures": [1]}.get(second, range(1, 5))
    np.testing.assert_allclose(beeps(path), heard, atol=0.06)


def test_a_clip_across_damage_has_the_frames_that_were_read(tmp_path):
    source = h264(tmp_path / "a.mp4", sound=AAC)
    with av.open(source) as container:
        position = list(container.demux(video=0))[54].pos
    with source.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 8)
    errors = []
    recording = Recording(source, on_damage=errors.append)
    path = cut_clips(recording, tmp_path, (4.5, 6.2)).path_of(1)
    assert errors
    shown = numbers(path)
    assert shown[:20] == list(range(30, 50))
    assert shown[-13:] == list(range(60, 73))
    assert 57 not in shown
    np.testing.assert_allclose(times(path), (np.array(shown) - 30) / 10, atol=1e-3)
    np.testing.assert_allclose(beeps(path), range(1, 5), atol=0.06)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "open.mp4"])
@pytest.mark.parametrize("end", [6.1, 6.2, 6.3])
def test_a_stretch_of_a_file_gives_a_clip_up_to_its_last_frame(name, end, tmp_path):
    source = SOURCES[name](tmp_path / name, sound=AAC)
    clips = cut_clips(Recording(source, start=4.4, end=end), tmp_path, (4.5, 9))
    wanted = list(range(40, round(10 * end)))
    assert numbers(clips.path_of(1))[: len(wanted)] == wanted
    assert clips.lead_of(1) == pytest.approx(0.5)
    assert len(beeps(clips.path_of(1))) >= 1


def test_far_from_a_key_frame_a_clip_is_encoded(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_PACKETS_FROM_KEY", 30)
    source = h264(tmp_path / "a.mp4", options={"g": "70"})
    clips = cut_clips(source, tmp_path, (2, 4), (6, 7.5))
    assert_copied(clips.path_of(1), source, 0, 50)
    assert numbers(clips.path_of(2)) == list(range(50, 86))


def test_events_may_come_late_or_only_at_the_end_and_recordings_may_follow(tmp_path):
    source = h264(tmp_path / "gate.mp4")
    with ClipWriter(tmp_path / "clips", padding=0.5) as clips:
        for count in (0, 2):
            finder = Finder((1.5, 2.5), (3, 8), delay=8)
            for frame in Recording(source):
                finder.update(frame)
                clips.update(frame, finder)
            assert (clips.count, clips.lead_of(1)) == (count + 1, pytest.approx(0.5))
            assert_copied(clips.path_of(1), source, 10, 30)  # It is whole before `finish`.
            finder.finish()
            clips.finish()
            assert clips.path_of(2).name == f"{count + 2:04d}_gate_000030.mp4"
            assert_copied(clips.path_of(2), source, 20, 85)


@pytest.mark.parametrize("form", ["a.mp4", "a.tif", "pictures"])
def test_undecided_frames_are_not_held_as_pixels(form, tmp_path):
    frames = counting(60).repeat(4, axis=1).repeat(4, axis=2) // 64 * 64
    source = tmp_path / form
    writers = {"a.mp4": h264, "a.tif": tifffile.imwrite, "pictures": write_pictures}
    writers[form](source, frames)
    next(read_frames(source))  # What is imported on first use does not count.
    tracemalloc.start()
    try:
        clips = cut_clips(Recording(source, fps=10), tmp_path, (0.5, 5), delay=10, boxes=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < frames.nbytes / 3
    assert np.abs(list(read_frames(clips.path_of(1))) - frames.astype(int)).mean() < 4


def test_a_full_disk_leaves_a_clip_that_plays(tmp_path):
    resource = pytest.importorskip("resource")
    source = h264(tmp_path / "a.mp4", options={"crf": "5"}, sound=AAC)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (source.stat().st_size // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=r"0001_a_000000\.mp4"):
            cut_clips(source, tmp_path, (0, 9))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (path,) = (tmp_path / "clips").iterdir()
    assert len(list(Recording(path, on_damage=lambda error: None))) > 25


@contextlib.contextmanager
def camera(data, seconds):
    """A camera on loopback that takes `seconds` to send `data`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                for part in np.array_split(np.frombuffer(data, np.uint8), 100):
                    self.wfile.write(part.tobytes())
                    time.sleep(seconds / 100)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/live"
        finally:
            server.shutdown()


def test_a_cameras_clip_is_copied_with_the_frames_that_a_slow_reader_drops(tmp_path):
    source = h264(tmp_path / "a.ts", fps=25, sound=AAC)
    finder = Finder((0, 1000))
    with camera(source.read_bytes(), 1) as url, ClipWriter(tmp_path / "clips") as clips:
        for frame in Recording(url):
            finder.update(frame)
            clips.update(frame, finder)
            if frame.at.number > 90:
                break
            time.sleep(0.1)
    assert frame.at.source.dropped
    path = clips.path_of(1)
    shown = numbers(path)[:-3]
    source_frames = list(read_frames(source))
    np.testing.assert_array_equal(list(read_frames(path))[:-3], [source_frames[n] for n in shown])
    assert shown == list(range(shown[0], shown[-1] + 1))
    np.testing.assert_allclose(np.diff(times(path)[:-3]), 1 / 25, atol=1e-3)
    assert beeps(path)[-1] == pytest.approx(beeps(source)[-1] - shown[0] / 25, abs=0.01)


def test_a_cameras_false_timestamps_give_way_to_arrival():
    slow, restarted = Pace(), Pace()
    played = [slow.time_of(number / 25, number / 5) for number in range(100)]
    np.testing.assert_allclose(np.diff(played[10:]), 1 / 5)
    played = [restarted.time_of(number % 10 / 5, number / 5) for number in range(100)]
    np.testing.assert_allclose(played, np.arange(100) / 5)
