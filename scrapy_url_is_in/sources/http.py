"""Download a remote list to a file, within the limits of time and size."""

import asyncio
import os
import threading
from concurrent.futures import Future
from pathlib import Path

import aiohttp

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.lines import MAX_SOURCE_BYTES
from scrapy_url_is_in.sources import Source

Conditions = dict[str, str]
"""The headers that make the next request conditional."""

_CONDITION_OF = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class _Refused(Exception):
    pass


def download(source: Source, conditions: Conditions, target: Path) -> Conditions | None:
    """Write the list to *target*, or return ``None`` if it is unchanged. Raises `RuleError`."""
    try:
        return _run(source, conditions, target)
    except _Refused as error:
        reason = str(error)
    except (TimeoutError, asyncio.TimeoutError):
        reason = f'it took over {source.timeout:g} seconds (the source key "timeout")'
    except aiohttp.ClientPayloadError:
        reason = "the answer was cut off"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # Not the message, which may hold the URL with its credentials and query.
        number = (
            None if isinstance(error, aiohttp.ClientSSLError) else getattr(error, "errno", None)
        )
        reason = os.strerror(number) if number and number > 0 else type(error).__name__
    raise RuleError(f"{source.label} cannot be fetched: {reason}.")


def _run(source: Source, conditions: Conditions, target: Path) -> Conditions | None:
    """Download in a thread with its own event loop, since the caller's thread may have one."""
    result: Future[Conditions | None] = Future()

    def work() -> None:
        try:
            result.set_result(asyncio.run(_download(source, conditions, target)))
        except BaseException as error:
            result.set_exception(error)

    # Not an executor, whose threads would keep a finished crawl waiting for a slow server.
    threading.Thread(target=work, name="url-is-in download", daemon=True).start()
    return result.result()


async def _download(source: Source, conditions: Conditions, target: Path) -> Conditions | None:
    headers = {"User-Agent": "scrapy-url-is-in", **conditions}
    timeout = aiohttp.ClientTimeout(total=source.timeout, ceil_threshold=float("inf"))
    async with (
        aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
        session.get(source.path, headers=headers) as response,
    ):
        if source.path.lower().startswith("https:") and any(
            hop.url.scheme != "https" for hop in (*response.history, response)
        ):
            raise _Refused("it redirects from https to http")
        if response.status == 304 and conditions:
            return None
        if response.status != 200:
            raise _Refused(f"the server answered {response.status}")
        with target.open("wb") as file:
            async for chunk in response.content.iter_any():
                if max(file.tell() + len(chunk), response.content_length or 0) > MAX_SOURCE_BYTES:
                    raise _Refused("it is past the limit of 2 GiB")
                file.write(chunk)
        return {
            condition: response.headers[name]
            for name, condition in _CONDITION_OF.items()
            if name in response.headers
        }
