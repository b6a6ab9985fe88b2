"""HTTP, fetched here and handed to FFmpeg as files.

FFmpeg's own client checks no certificate for a playlist's segments, whatever it is told, and
cannot go back in a file on a server without ranges.
"""

import contextlib
import errno
import io
import os
import re
import ssl
import tempfile
import threading
import warnings
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import av
import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from jaxbg.io.reading.tls import refusal, trusted_roots

_CHUNK_BYTES = 2**16
# Some cameras state the largest length that they can, for a stream that has no end.
_ENDLESS = (2**31 - 1, 2**32 - 1, 2**63 - 1)


class FetchError(av.FFmpegError):
    """It passes through FFmpeg to those who handle FFmpeg's errors, and never holds the URL."""

    def __init__(self, why: str) -> None:
        super().__init__(errno.EIO, why)


def _why(error: BaseException) -> str:
    """The first cause, since the libraries' own messages repeat the URL."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return refusal(error)
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if cause := error.__cause__ or error.__context__:
        return _why(cause)
    if isinstance(error, ValueError):
        return "the address is not valid"
    return "the server's reply broke off, or made no sense"


@contextlib.contextmanager
def _fetching() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise FetchError(_why(error)) from None


class Client:
    """Makes one source's requests. A login goes only to the host that it was given for."""

    def __init__(self, verify_tls: bool, timeout: float) -> None:
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._verify, self._timeout = verify_tls and trusted_roots(), timeout
        self._logins: dict[str, tuple[str, str]] = {}
        self._auths: dict[str, AuthBase] = {}

    def get(self, url: str, start: int = 0, stop: int | None = None) -> requests.Response:
        """Ask for the bytes from `start` to `stop`. A server without ranges sends them all."""
        with _fetching():
            parts = urlsplit(url)
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            if parts.username is not None:
                self._logins[parts.hostname or ""] = parts.username, parts.password or ""
            if not self._verify:  # The user has chosen this, for this host.
                host = re.escape(parts.hostname or "")
                warnings.filterwarnings("ignore", f"Unverified HTTPS request .*'{host}'")
            span = {"Range": f"bytes={start}-{'' if stop is None else stop - 1}"}
            response = self._request(url, span)
            if response.status_code == HTTPStatus.UNAUTHORIZED and self._log_in(response):
                response.close()
                response = self._request(response.url, span)
        if not response.ok:
            response.close()
            raise FetchError(f"the server returned {response.status_code} {response.reason}")
        return response

    def _request(self, url: str, headers: dict[str, str]) -> requests.Response:
        auth = self._auths.get(_origin(url))
        return self._session.get(
            url, headers=headers, auth=auth, stream=True, verify=self._verify, timeout=self._timeout
        )

    def _log_in(self, challenge: requests.Response) -> bool:
        """Answer in the way that is asked for, so that Digest's password is never sent."""
        login = self._logins.get(urlsplit(challenge.url).hostname or "")
        if login is None:
            return False
        user, password = map(unquote, login)
        if "digest" in challenge.headers.get("WWW-Authenticate", "").lower():
            self._auths[_origin(challenge.url)] = HTTPDigestAuth(user, password)
        else:
            self._auths[_origin(challenge.url)] = HTTPBasicAuth(user.encode(), password.encode())
        return True


def _origin(url: str) -> str:
    return "://".join(urlsplit(url)[:2])


class Body:
    """A reply, read from start to end as it arrives."""

    def __init__(self, response: requests.Response) -> None:
        self.name = response.url
        self.has_ranges = response.status_code == HTTPStatus.PARTIAL_CONTENT
        length = response.raw.length_remaining
        if self.has_ranges:  # The reply may hold less than was asked for.
            whole = response.headers.get("Content-Range", "").rpartition("/")[2]
            length = int(whole) if whole.isdecimal() else None
        is_endless = length in _ENDLESS or "multipart" in response.headers.get("Content-Type", "")
        is_encoded = response.headers.get("Content-Encoding", "identity") != "identity"
        self.length: int | None = None if is_endless or is_encoded else length
        self._response, self._ahead, self._has_failed = response, b"", False

    def peek(self, size: int) -> bytes:
        while len(self._ahead) < size and (data := self._receive(size)):
            self._ahead += data
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        return data or self._receive(size)

    def read_all(self) -> bytes:
        with contextlib.closing(self):
            return b"".join(iter(lambda: self.read(_CHUNK_BYTES), b""))

    def _receive(self, size: int) -> bytes:
        if self._has_failed:  # FFmpeg asks again, and PyAV would print a second error.
            return b""
        self._has_failed = True
        with _fetching():
            data = self._response.raw.read1(size, decode_content=True)
        self._has_failed = False
        return data

    def close(self) -> None:
        self._response.close()


class _RemoteFile(io.RawIOBase):
    """A seek only notes the place, so that FFmpeg's asking for the size costs nothing."""

    def __init__(self, body: Body) -> None:
        self.name, self._body, self._length = body.name, body, body.length
        self._position = self._received = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._length or 0)[whence]
        return self._position

    def close(self) -> None:
        self._body.close()
        super().close()


class RangedFile(_RemoteFile):
    """A file of known length, on a server that can start anywhere in it."""

    def __init__(self, body: Body, client: Client) -> None:
        super().__init__(body)
        self._client, self._has_failed = client, False

    def read(self, size: int = _CHUNK_BYTES) -> bytes:
        if self._has_failed or self._position >= (self._length or 0):
            return b""
        self._has_failed = True  # until this has succeeded
        data = self._body.read(size) if self._position == self._received else b""
        if not data:
            self._body.close()
            self._body = Body(self._client.get(self.name, self._position))
            if self._position and not self._body.has_ranges:
                raise FetchError("the server no longer sends parts of the file")
            data = self._body.read(size)
        self._has_failed = False
        self._position = self._received = self._position + len(data)
        return data


class SpooledFile(_RemoteFile):
    """A file that can be fetched only from its start, and so is kept on disk as it arrives."""

    def __init__(self, body: Body, stop: threading.Event) -> None:
        super().__init__(body)
        self._stop, self._spool = stop, tempfile.TemporaryFile()  # noqa: SIM115
        self._error: FetchError | None = None
        self._has_failed = False
        if self._length is None:
            self._fetch_past(_ENDLESS[-1])
            self._length = self._received

    def read(self, size: int = _CHUNK_BYTES) -> bytes:
        self._fetch_past(self._position)
        # What came before a break is still read, though FFmpeg looks at the end first.
        if self._error and (self._position == self._received or self._stop.is_set()):
            error, self._error = self._error, None
            raise error
        self._spool.seek(self._position)
        data = self._spool.read(size)
        self._position += len(data)
        return data

    def _fetch_past(self, position: int) -> None:
        self._spool.seek(self._received)
        try:
            while self._received <= position and not self._has_failed:
                if self._stop.is_set() and self._received < position:
                    raise FetchError("stopped while it was being fetched")
                if not (data := self._body.read(_CHUNK_BYTES)):
                    return
                with _fetching():
                    self._received += self._spool.write(data)
        except FetchError as error:
            self._error, self._has_failed = error, True

    def close(self) -> None:
        self._spool.close()
        super().close()
