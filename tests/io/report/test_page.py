"""The page, opened from file:// in headless Chromium."""

import json
import os
import shutil

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from jaxbg.io.report import report as report_module
from jaxbg.io.report.report import Report
from jaxbg.io.writing.video import VideoWriter
from tests.io.report import browser
from tests.io.report.runs import SCENE, crowd, source, span, watch

pytestmark = pytest.mark.skipif(
    not (browser.CHROMIUM and browser.DRIVER), reason="chromium or chromedriver is not on PATH"
)

HOSTILE = [
    "<script>document.title='hit'</script><!--<script>",
    "<img src=x onerror=\"document.title='hit'\">",
    "a#b?c=%41 %&amp;{{ 7 }}",
    "__proto__",
    "tab\tand\nnewline",
    "café 庭 🦊",
    os.fsdecode(b"caf\xe9"),
]


class Page:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, folder):
        self.driver.get("about:blank")
        self.driver.get((folder / "index.html").as_uri())
        # On a busy machine, `get` can return before the page has drawn its cards.
        drawn = "return document.getElementById('count')?.textContent"
        WebDriverWait(self.driver, 120, 0.02).until(lambda _: self.run(drawn))

    def find(self, selector, index=0):
        return self.driver.find_elements("css selector", selector)[index]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def numbers(self, selector=".card"):
        return [int(text[1:]) for text in self.texts(f"{selector} .number")]

    def choose(self, **fields):
        self.run(browser.SET_FIELDS, fields)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def wait(self, condition):
        wait = WebDriverWait(self.driver, 30, poll_frequency=0.03)
        return wait.until(lambda _: self.run(f"return {condition}"))

    def wait_for_playing(self):
        """Give the time at which playing began."""
        video = "document.querySelector('video')"
        self.wait(f"{video}.played.length && {video}.getVideoPlaybackQuality().totalVideoFrames")
        return self.run(f"return {video}.played.start(0)")


@pytest.fixture(scope="module")
def driver():
    with browser.start() as driver:
        driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Auckland"})
        driver.get("about:blank")
        driver.get_log("performance")
        yield driver


@pytest.fixture
def page(driver):
    """Every test also checks that the console stays empty, and that only files are asked for."""
    yield Page(driver)
    console, log = driver.get_log("browser"), driver.get_log("performance")
    messages = [json.loads(entry["message"])["message"] for entry in log]
    sent = [m["params"] for m in messages if m["method"] == "Network.requestWillBeSent"]
    schemes = {params["request"]["url"].partition(":")[0] for params in sent}
    assert not console
    assert schemes - {"data"} == {"file"}  # The browser's own controls have data: icons.


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    with VideoWriter(tmp_path_factory.mktemp("clip") / "clip.mp4", 10) as video:
        for number in range(80):
            video.write(SCENE + number)
    return video.path


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Events at 21:00, over midnight, at 05:00, and at noon after two days with no recording."""
    with Report(tmp_path_factory.mktemp("week")) as report:
        night = source("yard/night.mp4", "2026-03-02T18:00-05:00")
        noon = source("yard/noon.mp4", "2026-03-06T12:00-05:00")
        undated = source("shed/old.avi")
        for file, seconds in [(night, 12 * 3600), (noon, 3600), (undated, 60)]:
            watch(report, file, 0, seconds)
        report.add(span(night, 3 * 3600, 2, 1, 100, ["drive"]))
        report.add(span(night, 6 * 3600 - 30, 90, 2, 900, ["drive", "porch"]))
        report.add(span(night, 11 * 3600, 2, 3, 300, ["porch"]))
        report.add(span(noon, 0, 2, 4, 400))
        report.add(span(undated, 10, 2, 5, 50))
        report.add(span(undated, 40, 5, 6, 60, ["drive"]))
    return report.folder


def test_cards_tell_the_time_in_the_recordings_own_offset(page, week):
    page.open(week)
    assert page.texts("#period") == ["Mon 2 Mar 2026 – Fri 6 Mar 2026 · UTC−05:00"]
    card = page.find(".card", 1).text
    for fact in ["Mon 2 Mar 2026, 23:59:30", "#2", "1 min 30 s", "900 px", "porch", "night.mp4"]:
        assert fact in card
    assert page.texts(".when")[4] == "0:10 into the file"
    for picture in ["#backdrop", "#overlay", ".card img"]:
        page.wait(f"document.querySelector('{picture}').naturalWidth")


def test_mixed_offsets_are_named_and_ordered_by_the_true_time(page, tmp_path):
    with Report(tmp_path) as report:
        report.add(span(source(began="2026-10-25T02:10+01:00"), 0, number=1))
        report.add(span(source(began="2026-10-25T02:50+02:00"), 0, number=2))
    page.open(tmp_path)
    assert [when[-18:] for when in page.texts(".when")] == [
        "02:50:00 UTC+02:00",
        "02:10:00 UTC+01:00",
    ]


def test_timelines_show_recorded_hours_missing_days_and_both_sides_of_midnight(page, week):
    page.open(week)
    assert page.texts(".row .name") == ["Mon 2 Mar", "Tue 3 Mar", "…", "Fri 6 Mar", "old.avi"]
    assert page.texts(".row:not(.axis) .count") == ["2", "2", "1", "2"]
    assert page.texts(".missing .bar") == ["2 days not recorded"]
    recorded = page.run("return document.querySelector('path.recorded').getBBox()")
    assert (recorded["x"], recorded["width"]) == (750, 250)


def test_a_timeline_leads_to_cards_by_mouse_and_by_keys(page, week):
    page.open(week)
    bar = page.find("button.bar", 1)
    ActionChains(page.driver, duration=0).click(bar).perform()
    assert page.numbers(".current") == [3]
    page.find("button.bar", 0).send_keys(Keys.ARROW_RIGHT, Keys.ENTER)
    assert page.numbers(".current") == [2]
    page.press(Keys.ENTER, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert page.find("#viewer-title").text.startswith("#4")
    page.press(Keys.ESCAPE)
    page.wait("document.querySelector('.current:focus-within .number')?.textContent === '#4'")


def test_filters(page, week):
    page.open(week)
    for fields, numbers in [
        ({"zone": "0"}, [1, 2, 6]),
        ({"zone": "none"}, [4, 5]),
        ({"date_from": "2026-03-03"}, [2, 3, 4]),
        ({"date_from": "2026-03-02", "date_to": "2026-03-02"}, [1, 2]),
        ({"time_from": "22:00", "time_to": "06:00"}, [2, 3]),
        ({"time_from": "04:00", "time_to": "13:00"}, [3, 4]),
        ({"time_from": "20:00", "date_from": "2026-03-03"}, []),
        ({"seconds_from": "42"}, [6]),
        ({"seconds_to": "20", "time_to": "01:00"}, [2, 5]),
        ({"size_from": "300", "size_to": "400"}, [3, 4]),
        ({"size_from": "300", "zone": "1", "order": "latest"}, [3, 2]),
        ({"size_to": "300", "order": "largest"}, [3, 1, 6, 5]),
    ]:
        page.choose(**fields)
        assert page.numbers() == numbers, fields
        assert page.texts("#count") == [f"{len(numbers)} of 6 events"]
        page.choose(**dict.fromkeys(fields, ""))


def test_typed_filters_outlast_a_reload_and_can_be_cleared(page, week):
    page.open(week)
    page.find("[name=size-from]").send_keys("5000", Keys.ENTER)
    page.driver.refresh()
    assert "No events match" in page.find("#empty").text
    assert page.texts(".row:not(.axis) .count") == ["0"] * 4
    page.find("#empty button").click()
    assert len(page.numbers()) == 6 and not page.find("#empty").is_displayed()


def test_a_run_without_events_says_what_was_watched(page, tmp_path):
    with Report(tmp_path) as report:
        page.open(tmp_path)
        assert "Nothing was watched" in page.find("#empty").text
        assert "had not finished" in page.find("#state").text
        watch(report, source(began="2026-03-02T08:00Z"), 0, 7200)
        report.notes = ["3 changes of light were set aside"]
    page.open(tmp_path)
    assert (
        page.find("#empty").text
        == "No events\nNothing counted as an event in 2 h of recording, from 1 file."
    )
    assert page.find("#notes").text == report.notes[0]
    assert not page.texts("#state") and not page.find("#filters").is_displayed()


def test_a_clip_plays_from_near_its_event_after_the_folder_is_moved(page, tmp_path, clip):
    with Report(tmp_path / "old/report") as report:
        for place in ["old/report/inside.mp4", "old/outside.mp4"]:
            report.add(span(source(), 0), shutil.copy(clip, tmp_path / place), lead=4)
    page.open((tmp_path / "old").rename(tmp_path / "new #1") / "report")
    assert not page.texts("video")
    page.find(".picture").click()
    assert page.wait_for_playing() == pytest.approx(3, abs=0.2)
    page.find("#viewer-next").click()
    assert page.wait_for_playing() == pytest.approx(3, abs=0.2)
    page.find("#viewer-close").click()
    page.wait("!document.querySelector('video')")


def test_a_clip_that_cannot_be_played_is_explained(page, tmp_path):
    with Report(tmp_path) as report:
        with VideoWriter(tmp_path / "clip.avi") as video:
            video.write(SCENE)
        report.add(span(source(), 0), video.path)
    page.open(tmp_path)
    page.find(".picture").click()
    page.wait("!document.getElementById('unplayable').hidden")
    assert page.find("#viewer-link").get_attribute("href") == video.path.as_uri()


def test_names_are_text_and_their_clips_play(page, tmp_path, clip):
    with Report(tmp_path / HOSTILE[1]) as report:
        for name in HOSTILE:
            copy = shutil.copy(clip, report.folder / f"javascript:{name.replace('/', '')}.mp4")
            report.add(span(source(f"{name}/{name}"), 0, zones=[name]), copy)
        report.notes = HOSTILE
    page.open(report.folder)
    shown = [*HOSTILE[:-1], "caf\N{REPLACEMENT CHARACTER}"]
    assert page.texts(".zone") == page.texts("#notes li") == shown
    assert page.texts(".source")[1:] == page.texts(".row .name")[1:] == shown[1:]
    assert set(shown) < set(page.texts("[name=zone] option"))
    page.find(".picture").click()
    for name in shown:
        page.wait_for_playing()
        assert name in page.texts("#viewer-facts")[0]
        page.press(Keys.ARROW_RIGHT)
    assert page.driver.title == f"{HOSTILE[1]} · events"
    assert len(page.texts("script")) == 2 and not page.texts("[onerror]")


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.slow
def test_5000_events_in_2000_files_keep_the_document_small(page, tmp_path, monkeypatch, dated):
    # Drawing and saving 5,000 pictures would take most of the time.
    (tmp_path / "pictures").mkdir()
    report_module.marked(SCENE, []).save(tmp_path / "one.jpg")
    monkeypatch.setattr(report_module, "marked", lambda *_: None)
    monkeypatch.setattr(
        report_module, "save", lambda _, path, **__: path.hardlink_to(tmp_path / "one.jpg")
    )
    with Report(tmp_path) as report:
        crowd(report, dated=dated)
    page.open(tmp_path)
    assert page.texts("#count") == ["5,000 events"]
    page.find("#card-pager button", 1).click()
    assert page.numbers() == list(range(49, 97))
    if not dated:
        page.find("#timeline-pager input").send_keys("999", Keys.ENTER)
    page.find("button.bar", -1).send_keys(Keys.END, Keys.ENTER)
    assert page.numbers(".current") == [5000]
    page.choose(size_from="4001", zone="0")
    assert page.texts("#count") == ["500 of 5,000 events"]
    assert page.run("return document.querySelectorAll('*').length") < 1500


def test_a_phone_needs_no_sideways_scrolling(page, week):
    screen = {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        page.open(week)
        assert page.run("return document.documentElement.scrollWidth") == 340
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
