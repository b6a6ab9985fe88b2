"""Frames in; masks, videos and events out."""

lazy from jaxbg.io.events.boxes import Box, find_boxes
lazy from jaxbg.io.events.clips import ClipWriter
lazy from jaxbg.io.events.finder import EventFinder, find_events
lazy from jaxbg.io.events.hooks import EventHook
lazy from jaxbg.io.events.regions import region_mask, watched_mask
lazy from jaxbg.io.events.rules import EventRules
lazy from jaxbg.io.events.spans import Event
lazy from jaxbg.io.reading.recording import Frame, Recording, read_frames
lazy from jaxbg.io.reading.stills import read_picture
lazy from jaxbg.io.report.report import Report
lazy from jaxbg.io.watch import Watch
lazy from jaxbg.io.writing.masks import MaskWriter
lazy from jaxbg.io.writing.tables import MotWriter, TableWriter
lazy from jaxbg.io.writing.video import VideoWriter, overlay

__all__ = [
    "Box",
    "ClipWriter",
    "Event",
    "EventFinder",
    "EventHook",
    "EventRules",
    "Frame",
    "MaskWriter",
    "MotWriter",
    "Recording",
    "Report",
    "TableWriter",
    "VideoWriter",
    "Watch",
    "find_boxes",
    "find_events",
    "overlay",
    "read_frames",
    "read_picture",
    "region_mask",
    "watched_mask",
]
