"""Telling a live source from a path, and keeping its password out of sight."""

import re

_LIVE = re.compile(r"(rtsps?|https?)://|webcam:|/dev/video\d+$", re.IGNORECASE)
# Up to the last "@", since people paste passwords with "@" and "/" unescaped.
_LOGIN = re.compile(r"(?<=://).*@")
# Many cameras take the password as a parameter, in the query or in the path.
_SECRET = re.compile(r"([/?&;][^/?&;@:]*?(?:pass|pw|token|key|secret|auth|sig)\w*=)[^&\s]+", re.I)


def is_url(name: object) -> bool:
    """Whether `name` is a network address or a webcam."""
    return isinstance(name, str) and _LIVE.match(name) is not None


def redact(text: str) -> str:
    """`text` without the login and secret parameters of any URL in it."""
    before, scheme_end, address = text.partition("://")
    return before + _LOGIN.sub("", scheme_end + _SECRET.sub(r"\1***", address))
