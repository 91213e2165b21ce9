"""What the writer and the reader of the audit log agree on."""

from datetime import datetime, timezone
from typing import Literal, get_args

from scrapy_url_is_in.urls import Unreadable, read_url, usual_host

VERSION = 2

Event = Literal["load", "reload", "fetch", "drop", "tag", "discard", "error", "alive", "close"]
EVENTS: tuple[str, ...] = get_args(Event)

HEARTBEAT_SECONDS = 5.0
"""How often a crawl writes an ``alive`` record."""


def timestamp(moment: datetime) -> str:
    """Spell *moment* as records do. Timestamps sort as text in the order of time."""
    return f"{moment.astimezone(timezone.utc).isoformat(timespec='milliseconds')[:-6]}Z"


def host_of(url: str) -> str | None:
    """Return the normal host of *url*: empty if it has none, and ``None`` if it is unreadable."""
    if host := usual_host(url):
        return host
    try:
        parts = read_url(url)
    except Unreadable:
        return None
    return parts.host if parts else ""
