"""Scrapy's own download handlers, and where each can run."""

import pytest
import twisted
from OpenSSL import SSL

# Scrapy causes these when it guesses the encoding of a file from FTP, and in 2.14 when it uses TLS.
SCRAPYS_WARNINGS = pytest.mark.filterwarnings(
    "ignore:The default_encoding:DeprecationWarning",
    "ignore:Passing method to twisted:DeprecationWarning",
    "ignore:Attempting to mutate a Context:DeprecationWarning",
)

PACKAGE = "scrapy.core.downloader.handlers"
# The class, its scheme, and whether it needs Twisted's reactor or else asyncio.
HANDLERS = {
    "http11": ("http11.HTTP11DownloadHandler", "http", True),
    "http11-tls": ("http11.HTTP11DownloadHandler", "https", True),
    "http2": ("http2.H2DownloadHandler", "https", True),
    "aiohttp": ("_aiohttp.AiohttpDownloadHandler", "http", False),
    "httpx": ("_httpx.HttpxDownloadHandler", "http", False),
    "httpx-tls": ("_httpx.HttpxDownloadHandler", "https", False),
    "ftp": ("ftp.FTPDownloadHandler", "ftp", True),
    "aioftp": ("_aioftp.AioftpDownloadHandler", "ftp", False),
}


def choose(name, mode):
    """Return the scheme, and the settings that give it to the handler, or else skip the test."""
    path, scheme, needs_reactor = HANDLERS[name]
    if mode == (None if needs_reactor else "default"):
        pytest.skip("the handler does not run in this reactor mode")
    pytest.importorskip(f"{PACKAGE}.{path.partition('.')[0]}", exc_type=ImportError)
    if name == "http2" and _is_http2_broken():
        pytest.skip("this Twisted cannot speak HTTP/2 with this pyOpenSSL")
    return scheme, {"DOWNLOAD_HANDLERS": {scheme: f"{PACKAGE}.{path}"}}


def _is_http2_broken():
    """Before version 26, Twisted changes a TLS context in use, which newer pyOpenSSL refuses."""
    context = SSL.Context(SSL.TLS_METHOD)
    SSL.Connection(context)
    try:
        context.set_alpn_protos([b"h2"])
    except ValueError:
        return twisted.version.major < 26
    return False
