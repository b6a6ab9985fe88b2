"""Where the frames of a TIFF are: in pages, in channels, in one block, or beyond damage."""

import itertools
import json
import math
import mmap
import re
import struct
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffPage

from jaxbg._base.errors import JaxbgError

_SUBFILE_TYPE, _WIDTH, _LENGTH = 254, 256, 257
_PADDING = 16


class NotVideoError(JaxbgError):
    """An intact stack, with more dimensions than a video has."""


class Index(NamedTuple):
    frames: list[tuple[int, ...]]
    """For each frame, the offset of each channel's directory; 0 for one that is lost."""
    is_block: bool
    """The offsets are those of bare pixels, stored as the first page's are."""
    whole: bool
    """Whether the file is known to end with these frames."""


def page_at(tiff: TiffFile, offset: int) -> TiffPage:
    tiff.filehandle.seek(offset)
    return TiffPage(tiff, 0)


def index(tiff: TiffFile, name: object) -> Index:
    if not tiff.pages:
        raise JaxbgError(f"{name}: holds no pictures")
    first, sizes = tiff.pages.first, _stated_sizes(tiff)
    stated = math.prod(sizes.values())
    with mmap.mmap(tiff.filehandle.fileno(), 0, access=mmap.ACCESS_READ) as data:
        chain = _Chain(tiff, data)
        offsets, whole = chain.follow(first.offset)
        if len(offsets) < stated and (planes := _in_one_block(tiff, chain, stated)):
            return Index(_by_frame(planes, sizes, name), True, whole and len(planes) == stated)
        if not whole:
            offsets, whole = chain.mended(offsets, stated)
            offsets = chain.without_blanked(offsets, whole)
        elif len(offsets) == 1:  # A page that was split off may still describe its stack.
            sizes, stated = {}, 1
        whole = whole and len(offsets) >= stated
        offsets = [at for at in offsets if not chain.is_thumbnail(at)] or offsets
    return Index(_by_frame(offsets, sizes, name), False, whole)


def _in_one_block(tiff: TiffFile, chain: _Chain, stated: int) -> list[int]:
    """Where the planes are if they follow the first directory end to end, as ImageJ's do."""
    first = tiff.pages.first
    if not first.is_final or first.offset > (start := first.dataoffsets[0]):
        return []
    room = tiff.filehandle.size - start
    has_more = room > first.nbytes + _PADDING
    if not has_more or 0 < chain.after(first.offset) < start + stated * first.nbytes:
        return []
    return [start + plane * first.nbytes for plane in range(min(stated, room // first.nbytes))]


def _stated_sizes(tiff: TiffFile) -> dict[str, int]:
    """How many planes there are along each axis, the slowest first.

    `TiffFile.series` drops what the first page states if a later one is damaged, and would open
    every file of a set for each of them, so it is asked only where nothing else can tell.
    """
    page = tiff.pages.first
    if tiff.is_ome:
        sizes = _ome_sizes(page.description)
        sizes["C"] = sizes.get("C", 1) // page.samplesperpixel
    elif tiff.is_stk:
        return {"I": tiff.series[0].size // page.size}
    elif stated := tiff.imagej_metadata:
        order = stated.get("order", "czt").upper().replace("DEFAULT", "CZT")
        names = {"C": "channels", "Z": "slices", "T": "frames"}
        sizes = {axis: stated.get(names[axis], 1) for axis in reversed(order)}
        if math.prod(sizes.values()) == 1:
            return {"I": stated.get("images", 1)}
        if sizes["C"] == page.samplesperpixel and stated.get("images") != math.prod(sizes.values()):
            del sizes["C"]  # They are the samples of each page.
    elif (description := page.shaped_description or "").startswith("{"):
        stated = json.loads(description)
        if "C" not in (axes := stated.get("axes", "")) or page.samplesperpixel > 1:
            return {"I": math.prod(stated["shape"]) // page.size}
        sizes = dict(zip(axes, stated["shape"], strict=True))
    else:
        pages = page.tags.valueof("PageNumber")
        return {"I": max(pages[1], 1)} if isinstance(pages, tuple) and not pages[0] else {}
    sizes = {axis: size for axis, size in sizes.items() if axis not in "YXS" and size > 1}
    return (
        {"I": math.prod(sizes.values())} if page.samplesperpixel > 1 and len(sizes) < 2 else sizes
    )


def _ome_sizes(description: str) -> dict[str, int]:
    root = ElementTree.fromstring(description)
    images = [
        {axis: int(pixels.attrib[f"Size{axis}"]) for axis in pixels.attrib["DimensionOrder"][::-1]}
        for pixels in root.iterfind(".//{*}Pixels")
    ]
    files = {uuid.text for uuid in root.iterfind(".//{*}TiffData/{*}UUID")}
    if len(files) > 1 or not images or any(image != images[0] for image in images):
        return {}  # The sizes are not those of this file's pages.
    return {"I": len(images), **images[0]}


def _by_frame(offsets: list[int], sizes: dict[str, int], name: object) -> list[tuple[int, ...]]:
    channels = sizes.get("C", 1)
    if channels > 3 and len(sizes) == 1:  # tifffile calls a plain ImageJ stack's frames channels.
        channels = 1
    if "Z" in sizes and "T" in sizes:
        raise NotVideoError(
            f"{name}: has {sizes['Z']} slices for each time; save one slice, or their projection"
        )
    if channels > 3:
        raise NotVideoError(f"{name}: has {channels} channels; save one, or up to three for colour")
    if channels == 1:
        return [(offset,) for offset in offsets]
    step = math.prod(list(sizes.values())[list(sizes).index("C") + 1 :])
    firsts = [plane for plane in range(len(offsets)) if plane // step % channels == 0]
    planes = np.add.outer(firsts, np.arange(channels) * step).astype(int).tolist()
    return [tuple(offsets[p] if p < len(offsets) else 0 for p in frame) for frame in planes]


class _Chain:
    """The list of directories. tifffile takes a zeroed one for the last, and cannot go past it."""

    def __init__(self, tiff: TiffFile, data: mmap.mmap) -> None:
        self._tiff, self._form, self._data = tiff, tiff.tiff, data

    def _end_of_tags(self, offset: int) -> int:
        (count,) = struct.unpack_from(self._form.tagnoformat, self._data, offset)
        return offset + self._form.tagnosize + count * self._form.tagsize

    def after(self, offset: int) -> int:
        """The next directory's offset: 0 after the last, and -1 if this one is damaged."""
        try:
            end = self._end_of_tags(offset)
            last_tag = end - self._form.tagsize
            _, kind = struct.unpack_from(f"{self._form.byteorder}HH", self._data, last_tag)
            (following,) = struct.unpack_from(self._form.offsetformat, self._data, end)
        except struct.error, OverflowError:
            return -1
        return following if last_tag > offset and 0 < kind < 20 else -1

    def follow(self, offset: int) -> tuple[list[int], bool]:
        """The intact directories from this one on, and whether the last says that it is."""
        found: dict[int, None] = {}
        while offset and offset not in found and (following := self.after(offset)) >= 0:
            found[offset] = None
            offset = following
        offsets = list(found)
        if offset or not offsets:
            return offsets, False
        end = self._end_of_tags(offsets[-1])
        # Zeros that begin at the link look like the end, unless another directory follows them.
        is_blank = self._data[end : end + 32] == bytes(32)
        return offsets, not (is_blank and self._found_after(offsets[-1]))

    def is_thumbnail(self, offset: int) -> bool:
        at = offset + self._form.tagnosize
        (code,) = struct.unpack_from(f"{self._form.byteorder}H", self._data, at)
        return bool(offset) and code == _SUBFILE_TYPE and page_at(self._tiff, offset).is_reduced

    def mended(self, head: list[int], stated: int) -> tuple[list[int], bool]:
        """Add the directories beyond the damage, where their page numbers are certain."""
        later = self._found_after(head[-1]) if head else []
        if not later:
            return head, False
        whole = self.after(later[-1]) == 0
        # The first directory may be longer than the others.
        steps = {after - before for before, after in itertools.pairwise(head[1:])}
        if len(steps) == 1 and self._tiff.pages.first.compression == 1:
            (step,) = steps
            if step > 0 and all((offset - head[-1]) % step == 0 for offset in later):
                intact = set(later)
                places = range(head[-1] + step, later[-1] + 1, step)
                return head + [at if at in intact else 0 for at in places], whole
        tail = [later.pop()]
        while later and self.after(later[-1]) == tail[-1]:
            tail.append(later.pop())
        lost = stated - len(head) - len(tail)
        can_count_back = whole and 0 <= lost < len(self._data) // self._form.tagsize
        # A page with a description of its own starts a series that the stated count leaves out.
        if can_count_back and not any(page_at(self._tiff, at).is_shaped for at in tail):
            return head + [0] * lost + tail[::-1], True
        return head, False

    def without_blanked(self, offsets: list[int], whole: bool) -> list[int]:
        """Lose the pages into which the damage runs: raw and JPEG pixels decode regardless."""
        around = [1, *offsets, int(whole)]
        kept = list(offsets)
        for number, offset in enumerate(offsets):
            if offset and not (around[number] and around[number + 2]):
                page = page_at(self._tiff, offset)
                strips = zip(page.dataoffsets, page.databytecounts, strict=False)
                start, end = min(page.dataoffsets, default=0), max(map(sum, strips), default=0)
                edges = [start] * (not around[number]) + [end - 16] * (not around[number + 2])
                if any(self._data[edge : edge + 16] == bytes(16) for edge in edges):
                    kept[number] = 0
        return kept

    def _found_after(self, offset: int) -> list[int]:
        """Intact directories further on, known by stating the size that this one does."""
        tags = page_at(self._tiff, offset).tags
        start, end = tags[_WIDTH].offset, tags[_LENGTH].offset + self._form.tagsize
        size = re.compile(re.escape(self._data[start:end]))
        places = [match.start() - (start - offset) for match in size.finditer(self._data, end)]
        return [place for place in places if self.after(place) >= 0]
