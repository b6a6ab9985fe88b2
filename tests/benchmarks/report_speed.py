"""What a report of 5,000 events in 2,000 files costs to write, to load and to filter.

python -m tests.benchmarks.report_speed
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tabulate import tabulate

from jaxbg.io.report.report import Report
from tests.io.report import browser
from tests.io.report.runs import crowd, frame, source, span

# The second callback comes once the first frame has been drawn.
UNTIL_DRAWN = """
const done = arguments[arguments.length - 1];
requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - began)));"""


def milliseconds(action, items):
    began = time.perf_counter()
    for item in items:
        action(item)
    return 1000 * (time.perf_counter() - began) / len(items)


def writing(folder):
    blobs = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
    pixels, file = np.asarray(Image.fromarray(blobs).resize((1920, 1080))), source(fps=25)
    with Report(folder) as report:
        frames = [frame(file, number / 25, pixels) for number in range(50_000)]
        yield "watched, for a 1080p frame", milliseconds(report.watched, frames)
        spans = [span(file, start, pixels=pixels) for start in range(50)]
        yield "add, for a 1080p event", milliseconds(report.add, spans)


def viewing(folder, driver, dated):
    kind = "dated" if dated else "undated"
    with Report(folder) as report:
        crowd(report, dated=dated)
        began = time.perf_counter()
    yield f"write the page, {kind}", 1000 * (time.perf_counter() - began)
    loads, filters = [], []
    for size in range(1, 6):
        driver.get("about:blank")
        driver.get(report.path.as_uri())
        loads.append(driver.execute_async_script("const began = 0;" + UNTIL_DRAWN))
        script = "const began = performance.now();" + browser.SET_FIELDS + UNTIL_DRAWN
        filters.append(driver.execute_async_script(script, {"size_from": str(100 * size)}))
    yield f"load, {kind}", statistics.median(loads)
    yield f"filter, {kind}", statistics.median(filters)


def main():
    with tempfile.TemporaryDirectory() as name:
        rows = list(writing(Path(name, "writing")))
        with browser.start() as driver:
            for dated in (True, False):
                rows += viewing(Path(name, str(dated)), driver, dated)
    print(tabulate(rows, ["step", "ms"], floatfmt=".3g"))


if __name__ == "__main__":
    main()
