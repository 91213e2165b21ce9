"""Signals to connect to with ``crawler.signals.connect``."""

request_disallowed = object()
"""Sent once for each request that is dropped or tagged, with ``request`` and ``decision``."""

policy_reloaded = object()
"""Sent when changed rules take effect, with the new ``policy``."""
