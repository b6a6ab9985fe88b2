"""Generated footage of what users of motion detectors report, each with its right events.

A seed decides the scenery, sizes, speeds and directions. Lengths are in 240ths of the frame's
height, so that a situation can be filmed at any size.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

SLACK_SECONDS = 2.0


class Situation(NamedTuple):
    seconds: float
    fps: float
    paint: Callable[[float], np.ndarray]
    events: list[tuple[float, float]]


class Stage:
    def __init__(self, seed, size):
        self.random = np.random.default_rng(seed)
        self.size = size
        self.zoom = size[1] / 240
        self.width = size[0] / self.zoom
        self.y, self.x = (np.indices(size[::-1], np.float32) + 0.5) / np.float32(self.zoom)
        self.fps = self.pick(5, 10, 10, 15, 25)
        self.day = self._scenery()
        self.night = self.day * self.between(0.15, 0.3)
        beam = self.glow(self.width / 2, self.between(120, 180), self.between(70, 120))
        self.infrared = (self.day @ self.random.dirichlet([2, 2, 2]))[..., None] * (0.4 + beam)
        self.infrared = np.float32(self.infrared.repeat(3, axis=2))

    def between(self, low, high):
        return float(self.random.uniform(low, high))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def _texture(self, grain):
        smooth = ndimage.gaussian_filter(self.random.normal(size=self.x.shape), grain * self.zoom)
        return (smooth / smooth.std())[..., None]

    def _scenery(self):
        tints = np.dstack([self._texture(16) for _ in range(3)])
        picture = self.between(100, 140) + 16 * self._texture(12) + 7 * tints
        picture += self.between(1, 7) * self._texture(self.between(0.7, 2))
        for _ in range(8):
            place = self.between(0, self.width), self.between(0, 110)
            block = self.block(*place, self.between(15, 50), self.between(12, 40))
            picture += self.between(-55, 55) * block
        return np.float32(picture.clip(15, 240))

    def glow(self, x, y, radius):
        return np.exp(-((self.x - x) ** 2 + (self.y - y) ** 2) / (2 * radius**2))[..., None]

    def _inside(self, distance, softness):
        return (0.5 - distance / max(softness, 1 / self.zoom)).clip(0, 1)[..., None]

    def block(self, x, y, width, height):
        return self._inside(
            np.maximum(abs(self.x - x) - width / 2, abs(self.y - y) - height / 2), 0
        )

    def oval(self, x, y, width, height, softness=0):
        radius = np.hypot((self.x - x) / width, (self.y - y) / height)
        return self._inside((radius - 0.5) * min(width, height), softness)

    def stroke(self, x, y, dx, dy, width, softness):
        along = (((self.x - x) * dx + (self.y - y) * dy) / (dx**2 + dy**2 + 1e-6)).clip(0, 1)
        distance = np.hypot(self.x - x - along * dx, self.y - y - along * dy)
        return self._inside(distance - width / 2, softness)

    def clothes(self):
        return np.float32(self.pick((35, 40, 70), (30, 30, 30), (170, 40, 40), (215, 215, 200)))

    def crossing(self, start, end, colour=None, tall=None, wide=None, y=None, shape=None):
        """A painter of something that crosses the whole frame between two times."""
        tall = tall or self.between(40, 80)
        wide, y = wide or tall / 3, y or self.between(130, 195)
        colour, way = self.clothes() if colour is None else colour, self.pick(-1, 1)

        def paint(picture, time):
            if not start <= time < end:
                return picture
            x = self.width / 2 + way * self.width * ((time - start) / (end - start) - 0.5)
            return over(picture, colour, (shape or self.oval)(x, y, wide, tall))

        return paint

    def film(self, situation):
        noise = self.between(1, 4)
        grain = noise * self.random.standard_normal(self.day.size * 3, np.float32)
        for number in range(round(situation.seconds * situation.fps)):
            picture = situation.paint(number / situation.fps)
            speckle = grain[self.random.integers(2 * picture.size) :][: self.x.size]
            yield (picture + speckle.reshape(*self.x.shape, 1)).clip(0, 255).astype(np.uint8)


def over(picture, colour, cover):
    return picture + cover * (colour - picture)


def approach(stage, away=False):
    x, y, colour = stage.between(60, 260), stage.between(100, 170), stage.clothes()
    tall, growth, sinks = stage.between(24, 50), stage.between(1.4, 2), stage.pick(0, 10, 25)

    def paint(time):
        if not 5 <= time < 13:
            return stage.day
        near = (13 - time if away else time - 5) / 8
        now = tall * (1 + (growth - 1) * near)
        return over(stage.day, colour, stage.oval(x, y + sinks * near, now / 3, now))

    return Situation(17, stage.fps, paint, [(5, 13)])


def retreat(stage):
    return approach(stage, away=True)


def creeping(stage):
    x, y, colour = stage.between(110, 210), stage.between(130, 180), stage.clothes()
    wide, velocity = stage.between(20, 50), stage.between(1.5, 5) * np.exp(7j * stage.between(0, 1))

    def paint(time):
        moved = velocity * (time - 5)
        shape = stage.oval(x + moved.real, y + moved.imag / 1.5, wide, wide / 2)
        return over(stage.day, colour, shape) if 5 <= time < 22 else stage.day

    return Situation(25, min(stage.fps, 10), paint, [(5, 22)])


def wandering(stage):
    """Someone comes in, paces to and fro, and leaves."""
    colour, y, pace = stage.clothes(), stage.between(120, 180), stage.between(8, 40)
    times, places = [4, 6, 7, 8.5, 9.5, 11, 12, 14], np.r_[0, 150, [150 - pace, 150] * 2, 140, 0]

    def paint(time):
        shape = stage.oval(np.interp(time, times, places), y, 22, 66)
        return over(stage.day, colour, shape) if 4 <= time < 14 else stage.day

    return Situation(17, stage.fps, paint, [(4, 14)])


def faint_cyclist(stage):
    road = 115 + 0.25 * (stage.day.mean(2, keepdims=True) - 115).repeat(3, axis=2)
    x, drift, way = stage.between(100, 220), stage.between(-5, 5), stage.pick(-1, 1)

    def paint(time):
        shape = stage.oval(x + drift * (time - 8), 140 + 12 * way * (time - 8), 9, 26, softness=4)
        return road * (1 - 0.45 * shape) if 4 <= time < 12 else road

    return Situation(15, stage.fps, paint, [(4, 12)])


def distant_person(stage):
    x, y, colour = stage.between(80, 240), stage.between(120, 200), stage.clothes()
    tall = stage.between(20, 30) / max(stage.zoom, 1.5)
    speed = stage.pick(-1, 1) * stage.between(0.5, 1) * tall

    def paint(time):
        shape = stage.oval(x + speed * (time - 6), y, tall / 3, tall)
        return over(stage.day, colour, shape) if 6 <= time < 9 else stage.day

    return Situation(12, min(stage.fps, 10), paint, [(6, 9)])


def fast_things(stage):
    car = stage.crossing(4, 4.36, tall=40, wide=80, shape=stage.block)
    bird = stage.crossing(9, 9.6, tall=12, wide=24, y=stage.between(30, 150))
    fps = max(stage.fps, 10)
    return Situation(12, fps, lambda time: bird(car(stage.day, time), time), [(4, 4.4), (9, 9.6)])


def time_lapse(stage):
    """People are in view for one, two and four frames, and a small one for four."""
    step = stage.pick(1, 1, 3)
    visits = [(20, 1, 70), (35, 2, 60), (50, 4, 70), (65, 4, 30)]
    people = [
        stage.crossing(
            (first - stage.between(0.3, 0.7)) * step, (first + frames - 0.5) * step, None, tall
        )
        for first, frames, tall in visits
    ]

    def paint(time):
        picture = stage.day
        for person in people:
            picture = person(picture, time)
        return picture

    events = [(first * step, (first + frames - 1) * step) for first, frames, _ in visits]
    return Situation(80 * step, 1 / step, paint, events)


def parked_car(stage):
    """One visitor passes beside the car, and one in front of it."""
    x, y, wide = stage.between(120, 200), stage.between(90, 130), stage.between(60, 110)
    places = np.array([-wide / 2, x, x, stage.pick(-wide / 2, stage.width + wide / 2)])
    paintwork = np.float32(stage.pick((160, 30, 30), (30, 50, 150), (225, 225, 225)))
    beside, in_front = (
        stage.crossing(18, 21, y=200, tall=60),
        stage.crossing(29, 37, 20, 40, y=y + 5),
    )

    def paint(time):
        at, picture = np.interp(time, [4, 8, 45, 49], places), stage.day
        if 4 <= time < 49:
            picture = over(picture, paintwork, stage.block(at, y, wide, wide / 2))
            picture = over(picture, 50, stage.block(at, y - wide / 8, wide / 2, wide / 6))
        return in_front(beside(picture, time), time)

    return Situation(54, min(stage.fps, 10), paint, [(4, 8), (18, 21), (29, 37), (45, 49)])


def knocked_camera(stage):
    shift = stage.between(4, 18) * stage.zoom * np.exp(7j * stage.between(0, 1))
    rings, person = stage.pick(0, 0.3), stage.crossing(16, 19)

    def paint(time):
        picture = stage.day
        if time >= 6:
            now = shift * (1 + bool(rings) * np.exp((6 - time) / 0.3) * np.cos(20 * time))
            rows, columns = (np.arange(side) for side in picture.shape[:2])
            picture = picture.take(rows + round(now.imag), 0, mode="clip")
            picture = picture.take(columns + round(now.real), 1, mode="clip")
        return person(picture, time)

    return Situation(22, stage.fps, paint, [(16, 19)])


def _lamp(stage):
    pool = stage.glow(stage.between(60, 260), stage.between(100, 200), stage.between(25, 70))
    return stage.between(2, 5) * pool * np.float32([1, 0.85, 0.5])


def lamp(stage):
    """It comes on at once, or warms up. A window lights up too."""
    pool, fade, person = _lamp(stage), stage.pick(0.01, 0.01, 1.5), stage.crossing(12, 15, 230)
    window = stage.block(stage.between(40, 280), 40, 30, 36)

    def paint(time):
        on = np.interp(time, [6, 6 + fade, 20, 20 + fade], [0, 1, 1, 0])
        picture = stage.night * (1 + np.float32(on) * pool)
        return person(over(picture, np.float32([230, 200, 120]), window * (7.5 < time < 24)), time)

    return Situation(28, stage.fps, paint, [(12, 15)])


def security_light(stage):
    """The visitor sets the lamp off."""
    pool, person = _lamp(stage), stage.crossing(6, 11, 170)
    return Situation(
        21, stage.fps, lambda t: person(stage.night, t) * (1 + pool * (7 < t < 16)), [(6, 11)]
    )


def infrared_switch(stage):
    person, overshoot = stage.crossing(12, 15, 235), stage.between(0, 1)

    def paint(time):
        if not 7 <= time < 19:
            return stage.night
        return person(stage.infrared * np.float32(1 + overshoot * np.exp(2 * (7 - time))), time)

    return Situation(25, stage.fps, paint, [(12, 15)])


def branch_shadows(stage):
    root = stage.between(60, 260), stage.pick(240, 200)
    count, period = stage.pick(5, 9), stage.between(0.9, 2.5)
    angles, lengths = stage.random.uniform(-1.1, 1.1, count), stage.random.uniform(60, 150, count)
    phases, depth = stage.random.uniform(0, 2, count), stage.between(0.3, 0.6)
    thick, gust, person = stage.between(4, 9), stage.between(0.05, 0.14), stage.crossing(16, 19)

    def paint(time):
        wind = 0.015 + gust * sum(np.exp(-(((time - at) / 1.3) ** 2)) for at in (9, 25))
        bent = angles + wind * np.sin(2 * np.pi * time / period + phases)
        ends = zip(lengths * np.sin(bent), -lengths * np.cos(bent), strict=True)
        shade = np.max([stage.stroke(*root, float(x), float(y), thick, 3) for x, y in ends], axis=0)
        return person(stage.day * (1 - depth * shade), time)

    return Situation(30, min(stage.fps, 10), paint, [(16, 19)])


def _specks(stage, picture, specks):
    """Bright, blurred streaks, each given as its place, its step during exposure and its width."""
    light = Image.new("L", stage.size)
    for place, step, width in specks:
        ends = stage.zoom * np.array(
            [place.real, place.imag, (place + step).real, (place + step).imag]
        )
        ImageDraw.Draw(light).line(ends.tolist(), 220, max(1, round(width * stage.zoom)))
    return over(
        picture, 235, ndimage.gaussian_filter(np.float32(light) / 255, stage.zoom)[..., None]
    )


def snow(stage):
    count = round(18 * stage.between(4, 25))
    falls, widths = stage.random.uniform(5, 23, count), stage.random.uniform(2, 9, count)
    wind, speed = stage.between(-0.8, 0.8), stage.between(90, 300)
    velocities = speed * (0.7 + widths / 12) * (wind + stage.random.normal(0, 0.15, count) + 1j)
    starts = stage.random.uniform(0, stage.width, count) - 120 * wind - 15j
    person = stage.crossing(14, 17, stage.pick(160, 220))

    def paint(time):
        places = starts + velocities * (time - falls)
        steps = widths * 1.5 * velocities / abs(velocities)
        seen = (time > falls) & (places.imag < 250)
        flakes = zip(places[seen], steps[seen], widths[seen], strict=True)
        return _specks(stage, person(stage.infrared * 0.5, time), flakes)

    return Situation(23, stage.fps, paint, [(14, 17)])


def insects(stage):
    """Two moths flutter past an infrared camera, and later an animal runs by."""
    fps, moths = max(stage.fps, 10), []
    for start in (5, 10):
        turns = np.cumsum(stage.random.normal(0, 3 / fps**0.5, 2 * fps)) + stage.between(0, 7)
        steps = stage.between(150, 400) / fps * np.exp(1j * turns)
        path = np.cumsum(steps)
        moths.append((start, path - path.mean() + 160 + 110j, steps, stage.between(4, 11)))
    animal = stage.crossing(16, 19, 200, tall=16, wide=32)

    def paint(time):
        flying = [
            (path[index], steps[index] / 2, width)
            for start, path, steps, width in moths
            if 0 <= (index := round((time - start) * fps)) < len(path)
        ]
        return _specks(stage, animal(stage.infrared * 0.5, time), flying)

    return Situation(22, fps, paint, [(16, 19)])


def night_traffic(stage):
    """Small, pale vehicles are many, quick and all go one way, but they keep to a road."""
    y, slope, speed = stage.between(100, 140), stage.between(-0.4, 0.4), stage.between(70, 120)
    starts, crossing = np.arange(4, 14, 0.8), (stage.width + 20) / speed

    def paint(time):
        picture = stage.infrared * 0.5
        for x in (time - starts) * speed - 10:
            if -10 < x < stage.width + 10:
                picture = over(picture, 230, stage.block(x, y + slope * (x - 160), 14, 8))
        return picture

    return Situation(22, max(stage.fps, 10), paint, [(4, starts[-1] + crossing)])


def clock_and_exposure(stage):
    """The clock is of any size, and passes midnight. A lamp blinks, and the exposure hunts."""
    font = ImageFont.load_default(stage.between(12, 40) * stage.zoom)
    corner, swing = (6, stage.pick(2, 195) * stage.zoom), stage.between(0.05, 0.25)
    beacon = stage.oval(
        stage.between(200, 300), stage.between(50, 110), *[stage.between(5, 35)] * 2
    )
    blink, period, fps = stage.between(2, 5), stage.between(2, 6), stage.pick(1, 5, 10, 10, 25)
    person = stage.crossing(17.5, 21.5)

    def paint(time):
        picture = over(
            stage.day, np.float32([255, 60, 40]), beacon * (time > 5 and time % blink < 1)
        )
        gain = 1 + swing * (time > 6) * np.sin(2 * np.pi * (time - 6) / period)
        ink, now = Image.new("L", stage.size), datetime(2027, 1, 1, 23, 59, 50) + timedelta(0, time)
        ImageDraw.Draw(ink).text(corner, f"{now:%H:%M:%S}", 255, font)
        return over(person(picture, time) * np.float32(gain), 255, np.float32(ink)[..., None] / 255)

    return Situation(28, fps, paint, [(17.5, 21.5)])


KINDS = {
    kind.__name__: kind
    for kind in [
        *(approach, retreat, creeping, wandering, faint_cyclist, distant_person, fast_things),
        *(time_lapse, parked_car, security_light, knocked_camera, lamp, infrared_switch),
        *(branch_shadows, snow, insects, night_traffic, clock_and_exposure),
    ]
}


def staged(kind, seed, size=(320, 240)):
    """A situation, and an iterator of its frames."""
    stage = Stage([seed, *kind.encode()], size)
    situation = KINDS[kind](stage)
    return situation, stage.film(situation)


def mistakes(reported, true, allowed=()):
    """The true events with no report whose ends are near enough, and the reports left over."""
    spare, missed = list(reported), []
    for event in true:
        near = [each for each in spare if np.abs(np.subtract(each, event)).max() <= SLACK_SECONDS]
        if near:
            spare.remove(near[0])
        else:
            missed.append(tuple(event))
    return missed, [(a, b) for a, b in spare if not any(x <= a and b <= y for x, y in allowed)]
