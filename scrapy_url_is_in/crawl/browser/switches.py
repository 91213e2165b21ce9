"""Chromium switches that turn off the requests which DevTools cannot pause."""

import re

_FLAGS = (
    # Chromium obeys the preloads of "103 Early Hints" over HTTP/2 and HTTP/3 only.
    "--disable-http2",
    "--disable-quic",
)

# Speculation rules have no off switch, but their queue can be given no room.
_NO_PREFETCH_QUEUE = (
    "PrefetchSchedulerTesting:kPrefetchSchedulerTestingActiveSetSizeLimitForBase/0"
    "/kPrefetchSchedulerTestingActiveSetSizeLimitForBurst/0"
)

_FEATURES = {
    "--enable-features": (_NO_PREFETCH_QUEUE,),
    "--disable-features": (
        "FedCm",  # "Sign in with" prompts
        "IsolateSandboxedIframes",  # In a process of its own, a frame can outrun init scripts.
        "Prerender2FallbackPrefetchSpecRules",  # Prerendering would wait in that queue.
        "Reporting",  # Report-To, Reporting-Endpoints and NEL headers
        "ServiceWorkerPaymentApps",  # payment method manifests
    ),
    "--disable-blink-features": ("WebSocketStream",),
}


def missing_switches(command_line: str) -> list[str]:
    """Return what to add to ``command_line``.

    Chromium reads only the last of a repeated switch, so each list repeats the one it replaces.
    """
    words = re.findall(r'[^\s"]+', command_line)
    in_force = dict(word.partition("=")[::2] for word in words)
    missing = [flag for flag in _FLAGS if flag not in in_force]
    for switch, needed in _FEATURES.items():
        present = [name for name in in_force.get(switch, "").split(",") if name]
        if absent := [name for name in needed if name not in present]:
            missing.append(f"{switch}={','.join(present + absent)}")
    return missing
