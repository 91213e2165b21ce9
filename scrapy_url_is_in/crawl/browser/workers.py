"""Close off what a worker can fetch unseen: its WebSockets, and the service worker itself.

A service worker's update checks and navigation preloads are not shown to DevTools.
"""

from __future__ import annotations

import json
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

Paused = dict[str, Any]
"""The parameters of DevTools' Fetch.requestPaused."""

_NO_SOCKETS = "connect-src http: https: data: blob:"

NO_SOCKETS_HEADER = {"name": "Content-Security-Policy", "value": _NO_SOCKETS}
"""For a worker whose script comes from a server. Workers that it starts inherit the policy."""


def init_script(bypass_csp: bool) -> str:
    """For a worker whose script the page makes itself."""
    function = files(__package__).joinpath("workers.js").read_text("utf-8")
    return f"({function})({json.dumps(None if bypass_csp else _NO_SOCKETS)})"


def may_be_worker(paused: Paused) -> bool:
    # Worker scripts share this type with icons and the like, to which the header means nothing.
    return bool(paused["resourceType"] == "Other")


def is_service_worker(paused: Paused) -> bool:
    return "Service-Worker" in paused["request"]["headers"]


async def forget_service_workers(context: BrowserContext) -> None:
    """Unregister those that a persistent profile has kept from earlier runs."""
    page = await context.new_page()
    session = await context.new_cdp_session(page)
    await session.send(
        "Storage.clearDataForOrigin", {"origin": "*", "storageTypes": "service_workers"}
    )
    await page.close()
