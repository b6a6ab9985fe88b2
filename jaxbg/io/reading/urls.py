"""Telling a live source from a path, and keeping its password out of sight."""

import re

_HIDDEN = "***"
_LIVE = re.compile(r"(rtsps?|https?)://|webcam:|/dev/video\d+$", re.IGNORECASE)
# Whatever does not start as a host does is a login. People paste "@", "/" and "?" unescaped.
_LOGIN = re.compile(r"^(?!(?:[\w.-]+|\[[^]]*\])(?::\d*)?(?:[/?]|$))(?:[^/=]*@|.*?@)", re.S)
# Some cameras take the password as a parameter in the path, where other values name the stream.
_SECRET = re.compile(r"((?:pas|pw|token|key|secret|auth|sig)\w*=)[^&]+", re.IGNORECASE)
# Without a value after it, as in the padding of base64, a name may itself be the secret.
_NAME = re.compile(r"[\w.%\[\]-]+=(?=[^=])")
_URL_IN_TEXT = re.compile(
    r"""
    (?P<quote>['"]) [a-z]+:// .*? (?=(?P=quote)(?:[\s,:)]|$))
    # It goes on past spaces as far as a word that holds more of a login or a query.
    | :// \S*? (?: (?<!:)\ (?:(?!:\ |://).)*? (?:@|&\w+=) \S*? )* (?=[:,]?\s|$)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_url(name: object) -> bool:
    """Whether `name` is a network address or a webcam."""
    return isinstance(name, str) and _LIVE.match(name) is not None


def shown(address: str) -> str:
    """One whole address without its login, its query's values or the passwords in its path."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        return address
    path, mark, query = _SECRET.sub(rf"\1{_HIDDEN}", _LOGIN.sub("", rest)).partition("?")
    names = (_NAME.match(item) for item in query.split("&") if item)
    query = "&".join(f"{name[0] if name else ''}{_HIDDEN}" for name in names)
    return scheme + separator + path.rpartition("@")[2] + mark + query


def redact(text: str) -> str:
    """`text` with each URL in it as `shown` gives it.

    Where a URL with spaces ends in a sentence is a guess, so build messages from `shown`.
    """
    first_word = text.partition(" ")[0].rstrip(",")
    if is_url(text) and ": " not in text and not first_word.endswith(_HIDDEN):
        return shown(text)
    return _URL_IN_TEXT.sub(lambda url: shown(url[0]), text)
