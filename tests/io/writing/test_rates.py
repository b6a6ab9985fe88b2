import numpy as np
import pytest

from jaxbg.io import Recording, VideoWriter
from tests.io.footage import crossing

SUFFIXES = [".mp4", ".mkv", ".ts", ".avi", ".webm", ".gif"]


def times_read_back(path, fps, times):
    with VideoWriter(path, fps) as video:
        for frame, time in zip(crossing(len(times)), times, strict=True):
            video.write(frame, time)
    return [frame.at.time for frame in Recording(path)]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("fps", [1 / 3600, 1 / 7, 12.345, 239.76, 999.9, 1e6])
def test_every_frame_is_written_at_any_rate(fps, suffix, tmp_path):
    times = times_read_back(tmp_path / f"a{suffix}", fps, [None] * 5)
    assert len(times) == 5
    if fps < 100 and suffix != ".gif":  # A GIF's longest pause is 11 minutes.
        np.testing.assert_allclose(times, np.arange(5) / fps, atol=0.002)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_times_are_kept_when_a_source_claims_a_million_frames_a_second(suffix, tmp_path):
    times = [0, 0.04, 0.08, 70, 70.04]
    np.testing.assert_allclose(
        times_read_back(tmp_path / f"a{suffix}", 1e6, times), times, atol=0.002
    )
