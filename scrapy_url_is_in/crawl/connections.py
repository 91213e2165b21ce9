"""Make Scrapy's own download handlers have each address checked before they connect to it.

A check ahead of the handler would lose to a name that changes its address. No handler has a public
hook, so each of these hooks uses private names, and raises `AttributeError` if one is gone.
Connections that are kept alive are checked too, because a reload may have banned their address.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.interfaces import IReactorPluggableNameResolver
from twisted.internet.threads import deferToThread
from twisted.python.failure import Failure
from zope.interface import implementer  # type: ignore[import-untyped]

AddressCheck = Callable[[Sequence[str]], None]
"""Takes the addresses that a download is about to use, and raises to stop it."""

current_check: ContextVar[AddressCheck | None] = ContextVar("current_check", default=None)
"""The check of the download that is running, unless it is exempt."""

_PACKAGE = "scrapy.core.downloader.handlers."
_H2_CANCEL = 8
_T = TypeVar("_T")


async def resolve(name: str) -> list[str]:
    """Return the addresses that the system gives for *name*, or none if it has none."""
    arguments = (name, 0, socket.AF_UNSPEC, socket.SOCK_STREAM)
    try:
        if is_asyncio_available():
            results = await asyncio.to_thread(socket.getaddrinfo, *arguments)
        else:
            results = await deferToThread(socket.getaddrinfo, *arguments)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(result[4][0]) for result in results))


def hook(handler: object) -> bool:
    """Hook *handler*, and those of Scrapy's that it holds. Return whether that covers all it does.

    It does not if the handler is another project's, or a subclass that downloads in its own way.
    """
    known = _known_class(handler)
    if known:
        _HOOKS[known.__name__](handler)
    inner = [hook(one) for one in _held_by(handler) if _known_class(one)]
    return is_scrapys(handler) and bool(known or inner) and all(inner)


def is_scrapys(handler: object) -> bool:
    """Tell whether Scrapy's own code does all the downloading of *handler*."""
    download = getattr(type(handler), "download_request", None)
    module = getattr(download, "__module__", "")
    return module.startswith(_PACKAGE) and all(map(is_scrapys, _held_by(handler)))


def _held_by(handler: object) -> list[object]:
    """Return the handlers that *handler* passes requests on to, as that of S3 does."""
    values = (getattr(one, "__self__", one) for one in getattr(handler, "__dict__", {}).values())
    return [one for one in values if one is not handler and hasattr(one, "download_request")]


def ignores_proxies(handler: object) -> bool:
    """Tell whether one of Scrapy's own handlers connects by itself, whatever the proxy."""
    known = _known_class(handler)
    return known is not None and known.__name__ == "FTPDownloadHandler"


def connection_limits(handler: object) -> tuple[int, int] | None:
    """Return how many connections *handler* allows in all and to a host, if it queues for them.

    Those of aiohttp and httpx do. Zero means no limit.
    """
    for one in (handler, *_held_by(handler)):
        if hasattr(one, "_make_request"):
            return getattr(one, "_pool_size_total", 0), getattr(one, "_pool_size_per_host", 0)
    return None


def withdraw(handler: object, request: Request) -> None:
    """Tidy up the streams of HTTP/2 for a cancelled *request*, which no handler does by itself."""
    for one in (handler, *_held_by(handler)):
        name = getattr(_known_class(one), "__name__", None)
        if name == "H2DownloadHandler":
            _remove_waiting_stream(one, request)
        elif name == "HttpxDownloadHandler":
            _reset_abandoned_streams(one)


def _remove_waiting_stream(handler: Any, request: Request) -> None:
    """Scrapy would still send it, once there was room."""
    for connection in handler._pool._connections.values():
        waiting = connection._pending_request_stream_pool
        for stream in [stream for stream in waiting if stream._request is request]:
            waiting.remove(stream)
            connection.metadata["active_streams"] += 1  # Closing it takes one off.


def _reset_abandoned_streams(handler: Any) -> None:
    """The server would go on sending, and use up the room that other downloads need."""
    for connection in handler._default_client._transport._pool.connections:
        if state := getattr(connection._connection, "_h2_state", None):
            for number, stream in state.streams.items():
                if stream.open and number not in connection._connection._events:
                    state.reset_stream(number, _H2_CANCEL)


def _known_class(handler: object) -> type | None:
    # Classes are compared by name, since most of their modules need an optional package.
    bases = (cls for cls in type(handler).__mro__ if cls.__module__.startswith(_PACKAGE))
    return next((cls for cls in bases if cls.__name__ in _HOOKS), None)


def _run_check(addresses: Sequence[str]) -> None:
    if check := current_check.get():
        check(addresses)


@implementer(IReactorPluggableNameResolver)
class _CheckingReactor:
    """Wraps the reactor of one endpoint, which calls `connectTCP` with each resolved address."""

    def __init__(self, reactor: Any, check: AddressCheck) -> None:
        self._reactor = reactor
        self._check = check

    def connectTCP(self, host: str, *args: Any, **kwargs: Any) -> Any:
        self._check([host])
        return self._reactor.connectTCP(host, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reactor, name)


def _check_endpoint(endpoint: Any, check: AddressCheck) -> None:
    endpoint = getattr(endpoint, "_wrappedEndpoint", endpoint)  # TLS wraps it.
    endpoint._reactor = _CheckingReactor(endpoint._reactor, check)


def _try_an_endpoint() -> None:
    """Raise `AttributeError` now, and not in mid-crawl, if Twisted's endpoints have changed."""
    from twisted.internet import reactor
    from twisted.internet.endpoints import HostnameEndpoint

    _check_endpoint(HostnameEndpoint(reactor, "localhost", 80), _run_check)


def _hook_http11(handler: Any) -> None:
    pool = handler._pool
    get_connection, kept_alive = pool.getConnection, pool._connections
    _try_an_endpoint()

    def checked(key: Any, endpoint: Any) -> Any:
        if check := current_check.get():
            for connection in kept_alive.get(key, ()):
                if connection.state == "QUIESCENT":
                    check([connection.transport.getPeer().host])
            _check_endpoint(endpoint, check)
        return get_connection(key, endpoint)

    pool.getConnection = checked


def _hook_http2(handler: Any) -> None:
    pool = handler._pool
    get_connection, pending = pool.get_connection, pool._pending_requests
    _try_an_endpoint()

    def check_peer(connection: Any, check: AddressCheck) -> Any:
        check([connection.transport.getPeer().host])
        return connection

    def fail_pending(failure: Failure, key: Any) -> None:
        # Before Scrapy 2.20 the pool has no errback, so its requests would time out and be retried.
        for waiting in pending.pop(key, ()):
            waiting.errback(failure)

    def checked(key: Any, uri: Any, endpoint: Any) -> Any:
        check = current_check.get()
        if check is None:
            return get_connection(key, uri, endpoint)
        _check_endpoint(endpoint, check)
        connect, attempts = endpoint.connect, []

        def attempt(factory: Any) -> Any:
            attempts.append(connect(factory))
            return attempts[0]

        endpoint.connect = attempt
        connection = get_connection(key, uri, endpoint)
        for started in attempts:  # By now the pool has this request among the pending.
            started.addErrback(fail_pending, key)
        return connection.addCallback(check_peer, check)

    pool.get_connection = checked


def _hook_aiohttp(handler: Any) -> None:
    connector = handler._session.connector
    resolve_host, connect = connector._resolve_host, connector.connect

    async def checked_resolve_host(*args: Any, **kwargs: Any) -> Any:
        results = await resolve_host(*args, **kwargs)
        _run_check([result["host"] for result in results])
        return results

    async def checked_connect(*args: Any, **kwargs: Any) -> Any:
        connection = await connect(*args, **kwargs)
        try:
            if peer := connection.transport.get_extra_info("peername"):
                _run_check([peer[0]])
        except Exception:
            connection.close()
            raise
        return connection

    connector._resolve_host, connector.connect = checked_resolve_host, checked_connect


async def _connect_by_address(host: str, connect: Callable[[str], Awaitable[_T]]) -> _T:
    """Check the addresses of *host*, and try each in turn, so that it is not resolved again."""
    addresses = await resolve(host)
    if not addresses:
        raise socket.gaierror(socket.EAI_NONAME, f"{host} cannot be resolved")
    _run_check(addresses)
    for address in addresses[:-1]:
        with suppress(Exception):
            return await connect(address)
    return await connect(addresses[-1])


def _hook_httpx(handler: Any) -> None:
    pool = handler._default_client._transport._pool
    backend = pool._network_backend
    connect_tcp, handle_request = backend.connect_tcp, pool.handle_async_request

    async def checked_connect_tcp(host: str, *args: Any, **kwargs: Any) -> Any:
        if current_check.get() is None:
            return await connect_tcp(host, *args, **kwargs)
        return await _connect_by_address(host, lambda one: connect_tcp(one, *args, **kwargs))

    def check_peers(origin: Any, check: AddressCheck) -> None:
        for connection in pool.connections:
            if connection.can_handle_request(origin) and connection._connection:
                stream = connection._connection._network_stream
                with suppress(OSError):  # The server has closed it.
                    check([stream.get_extra_info("server_addr")[0]])

    async def checked_handle_request(request: Any) -> Any:
        if check := current_check.get():
            check_peers(request.url.origin, check)

            # It may yet be given a connection that another download opens.
            async def trace(event: str, info: object) -> None:
                if event.endswith(".send_request_headers.started"):
                    check_peers(request.url.origin, check)
                    check([])  # It is sent now, even if the pool has let go of that connection.

            request.extensions.setdefault("trace", trace)
        return await handle_request(request)

    backend.connect_tcp, pool.handle_async_request = checked_connect_tcp, checked_handle_request


def _hook_ftp(handler: Any) -> None:
    download = handler.download_request

    async def checked(request: Request) -> Response:
        from twisted.internet import reactor

        parts = urlsplit(request.url)
        if current_check.get() is None or not parts.hostname:
            return await download(request)  # type: ignore[no-any-return]
        # FTP never sends the host's name, so the handler can be given its address.
        address = await maybe_deferred_to_future(reactor.resolve(parts.hostname))  # type: ignore[arg-type]
        _run_check([address])
        netloc = f"[{address}]" if ":" in address else address
        url = parts._replace(netloc=f"{netloc}:{parts.port or 21}").geturl()
        response: Response = await download(request.replace(url=url))
        return response.replace(url=request.url)

    handler.download_request = checked


class _CheckingProxy:
    """Connects directly for one download, in the place of a proxy. TLS still gets the name."""

    def __init__(self) -> None:
        self._peers: dict[str, str] = {}
        """The data must come from the same server as the replies, wherever its name has moved."""

    async def connect(self, host: str, port: int, timeout: float) -> socket.socket:
        attempt = _connect_by_address(self._peers.get(host, host), partial(_open_socket, port))
        opened = await asyncio.wait_for(attempt, timeout)
        self._peers[host] = opened.getpeername()[0]
        return opened


async def _open_socket(port: int, address: str) -> socket.socket:
    with ExitStack() as on_failure:
        opened = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        on_failure.enter_context(opened).setblocking(False)
        await asyncio.get_running_loop().sock_connect(opened, (address, port))
        on_failure.pop_all()
    return opened


def _hook_aioftp(handler: Any) -> None:
    get_proxy = handler._get_proxy

    def checked(request: Request) -> Any:
        return get_proxy(request) or (_CheckingProxy() if current_check.get() else None)

    handler._get_proxy = checked


_HOOKS: dict[str, Callable[[Any], None]] = {
    "HTTP11DownloadHandler": _hook_http11,
    "H2DownloadHandler": _hook_http2,
    "AiohttpDownloadHandler": _hook_aiohttp,
    "HttpxDownloadHandler": _hook_httpx,
    "FTPDownloadHandler": _hook_ftp,
    "AioftpDownloadHandler": _hook_aioftp,
}
