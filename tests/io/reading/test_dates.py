import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from PIL import ExifTags, Image

from jaxbg.io import Recording
from tests.io.footage import crossing, write_video

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="sets the local time zone")

NOON = {"creation_time": "2024-05-01T12:00:00Z"}
APPLE = {"com.apple.quicktime.creationdate": "2024-04-30T08:15:00-0700"}


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-2")
        time.tzset()
        yield
    time.tzset()


def video(path, metadata, **how):
    return write_video(path, crossing(20), "mpeg4", "yuv420p", metadata=metadata, **how)


def dates(inputs, **options):
    began = {frame.at.source: frame.at.source.began for frame in Recording(inputs, **options)}
    return [date and date.isoformat() for date in began.values()]


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("a.mp4", NOON, "2024-05-01T14:00:00+02:00"),
        ("a.mkv", NOON, "2024-05-01T14:00:00+02:00"),
        ("a.mov", NOON | APPLE, "2024-04-30T08:15:00-07:00"),
        ("a.mp4", {}, None),
        ("a.mkv", {"creation_time": "1970-01-01T00:00:00Z"}, None),
        ("a.mkv", {"creation_time": "1904-01-01T00:00:00Z"}, None),
    ],
)
def test_a_video_is_dated_by_its_metadata(name, metadata, expected, tmp_path):
    muxing = {"movflags": "use_metadata_tags"} if name == "a.mov" else {}
    assert dates(video(tmp_path / name, metadata, muxing=muxing)) == [expected]


def test_a_date_that_cannot_be_read_is_reported(tmp_path, caplog):
    assert dates(video(tmp_path / "a.mkv", dict.fromkeys(APPLE, "Tuesday"))) == [None]
    assert "'Tuesday', cannot be read" in caplog.text


@pytest.mark.parametrize(
    ("original", "offset", "expected"),
    [
        ("2023:12:24 18:30:05", "-05:00", "2023-12-24T18:30:05-05:00"),
        ("2023:12:24 18:30:05", "   :  ", "2023-12-24T18:30:05+02:00"),
        ("0000:00:00 00:00:00", "", None),
        ("    :  :     :  :  ", "", None),
    ],
)
def test_pictures_are_dated_by_the_first_ones_exif(original, offset, expected, tmp_path):
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: original, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = tags
    Image.fromarray(crossing(1)[0]).save(tmp_path / "1.jpg", exif=exif)
    assert dates(tmp_path) == [expected]


def test_joined_files_follow_on_unless_they_have_a_date(tmp_path):
    undated, dated = video(tmp_path / "a.mp4", {}), video(tmp_path / "b.mp4", NOON)
    noon, later = "2024-05-01T14:00:00+02:00", "2024-05-01T14:00:02+02:00"
    assert dates([undated, dated, undated, dated]) == [None, noon, later, noon]


def test_a_stated_start_overrides_metadata(tmp_path):
    files = [video(tmp_path / "a.mp4", NOON)] * 2
    local = datetime(2025, 1, 2, 3, 4, 5)
    assert dates(files, started_at=local) == [f"2025-01-02T03:04:0{s}+02:00" for s in (5, 7)]
    assert dates(files, started_at=local, start=2.5) == ["2025-01-02T03:04:07+02:00"]
    # The clocks go back within this recording, which must still last as long as it does.
    autumn = datetime(2024, 10, 27, 2, 59, 59, tzinfo=ZoneInfo("Europe/Berlin"))
    assert dates(files, started_at=autumn)[1] == "2024-10-27T03:00:01+02:00"


@pytest.mark.parametrize(
    ("last", "fps", "said"),
    [("14", None, "--fps 0.000277778"), ("14", 0.000277778, ""), ("10", None, "order")],
)
def test_pictures_whose_dates_belie_the_rate_are_reported(last, fps, said, tmp_path, caplog):
    for number, hour in enumerate(["12", "13", last]):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"2023:12:24 {hour}:00:00"}
        Image.new("L", (8, 8)).save(tmp_path / f"{number}.jpg", exif=exif)
    dates(tmp_path, fps=fps)
    assert said in caplog.text if said else not caplog.text
