"""Simoncelli's Bayesian optical flow, with a Kalman filter across scales."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base import filters, frames, homography, ranges
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Part, Setting, setting, static
from jaxbg._base.xla import compiled, materialised

# Coarser pictures than this have too few pixels for a patch.
_SMALLEST_SIDE = 12
_DERIVATIVE = (1 / 12, -8 / 12, 0, 8 / 12, -1 / 12)


class FlowPlanes(NamedTuple):
    """Flow to the right and down, in pixels, and the three entries of its covariance."""

    u: Array
    v: Array
    uu: Array
    uv: Array
    vv: Array


@exportable
class OpticalFlow(NamedTuple):
    """`mean` is (H, W, 2), x then y, on the first frame's pixels. `covariance` is (H, W, 2, 2)."""

    mean: Array
    covariance: Array


class BayesianFlow(Part):
    """Mittal and Paragios's Eq. 7 at each scale, with the coarser scale as its prior.

    With c = λ1‖∇g‖² + λ2, and a prior of mean f' and covariance Λ',

        Λ = [Λ'⁻¹ + Σ w M / c]⁻¹        f = f' − Λ Σ w b / c

    The next scale's prior is 2f and 4Λ + λ0·I. `misfit=0` leaves Λ as Eq. 7 has it.
    """

    velocity_noise: Setting = setting(0.0006, "λ1: variance of motion within a patch, px²", low=0)
    temporal_noise: Setting = setting(0.1, "λ2: variance of the time derivative, levels²", low=1e-3)
    prior: Setting = setting(2.0, "Λp: variance of the coarsest flow, px²", low=1e-3, high=100)
    scale_noise: Setting = setting(
        0.1, "λ0: variance added between scales, px²", low=1e-4, high=100
    )
    misfit: Setting = setting(1.0, "how much a patch's residual widens its covariance", low=0)
    scales: int = static(6, "most levels in the pyramid", low=1, high=12)
    iterations: int = static(3, "warps at each scale", low=1, high=20)
    patch: int = static(6, "radius of the binomial patch weights, px", low=1, high=32)

    def estimate(self, first: Array, second: Array) -> FlowPlanes:
        """The flow that carries each pixel of the plane `first` to its place in `second`."""
        pyramid = [jnp.stack([first, second])]
        while len(pyramid) < self.scales and min(pyramid[-1].shape[1:]) >= 2 * _SMALLEST_SIDE:
            pyramid.append(filters.shrink(filters.blur(pyramid[-1], 1), 2))
        scaled = [filters.shrink_maps(self, 2**scale) for scale in range(len(pyramid))]
        zero, coarsest = jnp.zeros(pyramid[-1].shape[1:], jnp.float32), scaled.pop()
        prior = FlowPlanes(zero, zero, zero + coarsest.prior, zero, zero + coarsest.prior)
        flow, residual = coarsest._correct(prior, pyramid.pop())
        for own, pair in zip(reversed(scaled), reversed(pyramid), strict=True):
            flow, residual = own._correct(own._predict(flow, pair.shape[1:]), pair)
        widening = 1 + self.misfit * residual
        return FlowPlanes(flow.u, flow.v, *(widening * entry for entry in flow[2:]))

    def _predict(self, flow: FlowPlanes, shape: tuple[int, ...]) -> FlowPlanes:
        u, v, uu, uv, vv = materialised(filters.enlarge(jnp.stack(flow), 2, shape))
        return FlowPlanes(
            2 * u, 2 * v, 4 * uu + self.scale_noise, 4 * uv, 4 * vv + self.scale_noise
        )

    def _correct(self, prior: FlowPlanes, pair: Array) -> tuple[FlowPlanes, Array]:
        """The iterated Kalman update, and each patch's mean squared residual in units of c."""
        first, second = pair
        pxx, pxy, pyy = _inverse(prior.uu, prior.uv, prior.vv)

        def iterate(_: Any, current: tuple[FlowPlanes, Array]) -> tuple[FlowPlanes, Array]:
            flow = current[0]
            warped = filters.warp(second, flow.u, flow.v)
            middle = (first + warped) / 2
            gx = filters.correlate(middle, _DERIVATIVE, filters.COLUMNS)
            gy = filters.correlate(middle, _DERIVATIVE, filters.ROWS)
            # Each pixel was warped by its own flow; taking that out lets a patch share one.
            gt = warped - first - gx * flow.u - gy * flow.v
            trust = _inside(flow) / (
                self.velocity_noise * (gx * gx + gy * gy) + self.temporal_noise
            )
            gt = materialised(gt)
            products = [gx * gx, gx * gy, gy * gy, gx * gt, gy * gt, gt * gt]
            xx, xy, yy, xt, yt, tt = filters.blur(
                jnp.stack([trust * product for product in products]), self.patch
            )
            uu, uv, vv = _inverse(pxx + xx, pxy + xy, pyy + yy)
            pull_x = xt + xx * prior.u + xy * prior.v
            pull_y = yt + xy * prior.u + yy * prior.v
            u, v = prior.u - uu * pull_x - uv * pull_y, prior.v - uv * pull_x - vv * pull_y
            residual = tt + u * (2 * xt + xx * u + 2 * xy * v) + v * (2 * yt + yy * v)
            return FlowPlanes(u, v, uu, uv, vv), jnp.maximum(residual, 0)

        start = (prior, jnp.zeros_like(first))
        if self.iterations == 1:
            return iterate(0, start)
        return lax.fori_loop(0, self.iterations, iterate, start)


def _inverse(xx: Array, xy: Array, yy: Array) -> tuple[Array, Array, Array]:
    # On a perfect edge, rounding alone could take the determinant to zero or below.
    reciprocal = 1 / jnp.maximum(xx * yy - xy * xy, 1e-6 * xx * yy)
    return yy * reciprocal, -xy * reciprocal, xx * reciprocal


def _inside(flow: FlowPlanes) -> Array:
    """Whether each pixel lands within the frame, where it can be compared."""
    y = lax.broadcasted_iota(jnp.float32, flow.u.shape, 0) + flow.v
    x = lax.broadcasted_iota(jnp.float32, flow.u.shape, 1) + flow.u
    return jnp.clip(homography.depth_within(x, y, flow.u.shape) + 1, 0, 1)


def levels_alike(*pair: Array) -> list[Array]:
    """The levels of two frames, in the one range that a detector would find for them."""
    if all(ranges.is_followed(frame, ()) for frame in pair):
        known = ranges.Range.start(True)
        for frame in pair:
            known = ranges.followed(known, ranges.probes(frame))[0]
        pair = tuple(ranges.standard(frame, (), known.levels) for frame in pair)
    return [frames.to_levels(frame) for frame in pair]


def optical_flow(first: Any, second: Any, settings: BayesianFlow | None = None) -> OpticalFlow:
    """Estimate the flow between two frames, by Mittal and Paragios's Eq. 7 at several scales.

    Args:
        first: a frame, on whose pixels the flow sits.
        second: the next frame, of the same size.
        settings: the estimator's constants.

    Returns:
        A named tuple. `mean` is (H, W, 2), x then y in pixels, and `covariance` is (H, W, 2, 2).
    """
    return _optical_flow(settings or BayesianFlow(), *frames.taken_alike(first, second))


@compiled
def _optical_flow(settings: BayesianFlow, first: Array, second: Array) -> OpticalFlow:
    planes = map(frames.brightness, levels_alike(first, second))
    u, v, uu, uv, vv = settings.estimate(*map(jnp.nan_to_num, planes))
    covariance = jnp.stack([uu, uv, uv, vv], -1).reshape(*u.shape, 2, 2)
    return OpticalFlow(jnp.stack([u, v], -1), covariance)
