import numpy as np
import pytest
from PIL import Image

from jaxbg._base.errors import JaxbgError
from jaxbg.io import region_mask, watched_mask

SIZE = (40, 20)
LEFT = np.broadcast_to(np.arange(40) < 20, (20, 40))


@pytest.mark.parametrize(
    "region",
    [
        "0,0 0.5,1",
        ".5,1 0,0",
        "0,0 .5,0 .5,1 0,1",
        "0,0 19,19",
        "-5,-5 19.4,-5 19.4,99 -5,99",
        [(0, 0), (0.5, 1)],
        np.array([(0, 0), (19, 19)]),
        ["0,0 0.5,0.5", [(0, 10), (19, 19)]],
        [[(0, 0), (19, 9)], [(0, 10), (19, 10), (19, 19), (0, 19)]],
        [LEFT, LEFT],
    ],
)
def test_ways_to_write_the_left_half(region):
    np.testing.assert_array_equal(region_mask(region, SIZE), LEFT)


def test_fractions_reach_the_far_edges_and_halves_do_not_overlap():
    assert region_mask("0,0 1,1", (41, 21)).all()
    np.testing.assert_array_equal(region_mask("0.5,0 1,1", SIZE), ~LEFT)
    assert region_mask("0,0 1,0 1,1", (400, 200)).mean() == pytest.approx(0.5, abs=0.01)
    assert region_mask("0,0 1,1 1,0 0,1", (400, 200)).mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ("0,0.5 39,1", "0.5 looks like a fraction of the frame, but 39"),
        ("0,0 1.1,1", "ambiguous"),
        ("-0.1,0 1,1", "ambiguous"),
        ("0,0 5,5 10,10", "no area"),
        ("0.1,0.1 0.2,0.2 0.7,0.7", "no area"),
        ("3,3 3,9", "no area"),
        ("0,0 9,0 9,9 9,0", "no area"),
        ("40,0 60,19", "no part"),
        (["0,0 1,1", "50,50 60,60"], "50,50 60,60 covers no part"),
        ("", "two corners"),
        ([], "two corners"),
        ("0,0 5,5 7", "two corners"),
        ("0,0 1.2.3,4", "two corners"),
        ([(0, 0), (np.nan, 5)], "nowhere near"),
        (np.ones((20, 40, 3)), "shape"),
    ],
)
def test_a_bad_region_names_its_fault(region, message):
    with pytest.raises(JaxbgError, match=message):
        region_mask(region, SIZE)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((0, 0, 0, 255), (0, 0, 0, 0)),
        ((0, 60, 0, 90), (255, 255, 255, 0)),
        ((255, 255, 255, 255), (255, 255, 255, 0)),
        ((255, 255, 255, 255), (0, 0, 0, 255)),
        ((0, 255), (255, 0)),
    ],
)
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_paint_is_in_the_region_and_transparency_is_not(left, right, suffix, tmp_path):
    path = tmp_path / f"region{suffix}"
    Image.fromarray(np.where(LEFT[..., None], left, right).astype(np.uint8)).save(path)
    np.testing.assert_array_equal(region_mask(path, SIZE), LEFT)


def test_black_beside_white_is_left_out_as_a_transparent_palette_entry_is(tmp_path):
    picture = Image.fromarray(np.tile(np.repeat(np.uint8([0, 0, 1, 2]), 10), (20, 1)))
    picture.putpalette([255, 255, 255, 0, 0, 0, 254, 254, 254])
    picture.save(tmp_path / "region.png", transparency=2)
    np.testing.assert_array_equal(region_mask(tmp_path / "region.png", SIZE), LEFT)
    Image.new("RGBA", SIZE, (255, 255, 255, 0)).save(tmp_path / "erased.png")
    with pytest.raises(JaxbgError, match="no part"):
        region_mask(tmp_path / "erased.png", SIZE)


def test_exclusions_cut_and_zones_do_not():
    assert watched_mask(SIZE, exclude=[], zones={"a": LEFT}).all()
    np.testing.assert_array_equal(watched_mask(SIZE, "0,0 0.75,1", ["0.5,0 1,1"]), LEFT)
    with pytest.raises(JaxbgError, match="nothing to watch"):
        watched_mask(SIZE, LEFT, "0,0 0.6,1")
    with pytest.raises(JaxbgError, match="zone 'a': no part of it is watched"):
        watched_mask(SIZE, exclude=LEFT, zones={"a": "0,0 5,5"})
