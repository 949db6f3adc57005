"""Opens HTTP sessions, and finds the proxy for an address."""

from functools import lru_cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

CONNECT_SECONDS = 10


def http_session(keepalive_seconds: float = 15) -> aiohttp.ClientSession:
    """Open a session that ignores the environment. Pass `proxy=proxy_for(url)` with each request.

    With `trust_env`, aiohttp would add a login from `.netrc` to every request, and look for a proxy in a thread.
    """
    # The environment is read again for each session.
    proxy_for.cache_clear()
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=keepalive_seconds),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        headers={"Content-Type": "application/json"},
        cookie_jar=aiohttp.DummyCookieJar(),
    )


@lru_cache(1000)
def proxy_for(url: str) -> str | None:
    """Return the proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY give for an address."""
    address = urlsplit(url)
    proxy = getproxies().get(address.scheme)
    if not proxy or proxy_bypass(address.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
