"""Cutting one clip from the frames that go by: its video, copied or encoded, and its sound."""
