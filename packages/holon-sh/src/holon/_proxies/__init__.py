"""HTTP clients that mind an unusable proxy only when a request needs it.

httpx2 sets up every proxy in the environment when a client is made, and raises for one that it
can't use, such as `ALL_PROXY=socks://...`, even if `NO_PROXY` exempts every host that is called.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.request import getproxies

import httpx2

_UNUSABLE = (ValueError, ImportError, httpx2.InvalidURL)


def new_http_client(**options: Any) -> httpx2.AsyncClient:
    """`httpx2.AsyncClient(**options)`. A request that needs a bad proxy raises `ProxyError`."""
    try:
        return httpx2.AsyncClient(**options)
    except _UNUSABLE:
        shared: dict[str, Any] = {k: options[k] for k in ("verify", "limits") if k in options}
        return httpx2.AsyncClient(**options, transport=_ProxyOnDemand(shared))


class _ProxyOnDemand(httpx2.AsyncBaseTransport):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._proxies = getproxies()
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        kind = next((key for key in (request.url.scheme, "all") if self._proxies.get(key)), None)
        if any(_exempts(entry, request.url) for entry in self._proxies.get("no", "").split(",")):
            kind = None
        if kind not in self._transports:
            self._transports[kind] = self._through(kind)
        return await self._transports[kind].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _through(self, kind: str | None) -> httpx2.AsyncHTTPTransport:
        if kind is None:
            return httpx2.AsyncHTTPTransport(**self._options)
        scheme, _, address = self._proxies[kind].rpartition("://")
        scheme = scheme or "http"
        try:
            return httpx2.AsyncHTTPTransport(proxy=f"{scheme}://{address}", **self._options)
        except ImportError:
            remedy = "install httpx2[socks]"
        except _UNUSABLE:
            remedy = "write it as http://HOST:PORT or socks5://HOST:PORT"
        raise httpx2.ProxyError(
            f"the proxy in {kind.upper()}_PROXY ({scheme}://{address.rpartition('@')[2]}) can't be "
            f"used: {remedy}, or add the server's host to NO_PROXY"
        )


def _exempts(entry: str, url: httpx2.URL) -> bool:
    """Whether one entry of `NO_PROXY`, read as httpx2 reads it, covers a URL."""
    scheme, _, entry = entry.strip().lower().rpartition("://")
    if not entry or scheme not in ("", "all", url.scheme):
        return False
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    names = (url.host, url.netloc.decode())
    suffix = "." + entry.lstrip("*.")
    return entry in ("*", *names) or any(name.endswith(suffix) for name in names)
