"""Which certificates are trusted, and what to say of one that is not."""

import socket
import ssl
from urllib.parse import urlsplit

import certifi


def trusted_roots() -> str:
    """The file that SSL_CERT_FILE names, or the system's, or Mozilla's where it has none."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


def refusal(error: ssl.SSLCertVerificationError) -> str:
    return (
        f"its certificate is not trusted: {error.verify_message.rstrip('.')}; to accept a "
        "camera's self-signed one, give --insecure, or verify_tls=False in Python"
    )


def certificate_fault(url: str, timeout: float) -> str | None:
    """What is wrong with an RTSPS server's certificate. FFmpeg says only "I/O error"."""
    try:
        parts = urlsplit(url)
        context = ssl.create_default_context(cafile=trusted_roots())
        with socket.create_connection((parts.hostname, parts.port or 322), timeout) as plain:
            context.wrap_socket(plain, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return refusal(error)
    except OSError, ValueError:
        pass
    return None
