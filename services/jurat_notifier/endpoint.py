"""Signs and posts webhook messages."""

import os
import socket
from datetime import datetime
from ipaddress import ip_address

import aiohttp
from standardwebhooks import Webhook as Signer

from jurat_commands.webhooks import WebhookSettings
from jurat_domain.exchange.webhooks import NOT_PUBLIC, is_public
from jurat_domain.secrets import MissingSecret, Secrets


def _public_socket(target: aiohttp.AddrInfoType) -> socket.socket:
    """Open a socket to a public address only. Checking at connect time defeats DNS rebinding."""
    family, kind, protocol, _, address = target
    if not is_public(ip_address(address[0])):
        raise OSError(NOT_PUBLIC)
    return socket.socket(family, kind, protocol)


class Endpoint:
    def __init__(self, url: str, secret: str, settings: WebhookSettings, project: str) -> None:
        self._url = url
        self._signer = Signer(secret)
        self._secrets = Secrets(os.environ).of_project(project)
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=None if settings.webhook_allow_private else _public_socket),
            timeout=aiohttp.ClientTimeout(total=settings.webhook_timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", "User-Agent": "Jurat"},
        )

    async def aclose(self) -> None:
        await self._http.close()

    async def post(self, message_id: str, at: datetime, body: str) -> tuple[int | None, str | None]:
        """Post a message without reading the response body. Return the status and the cause of failure, if any."""
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": self._signer.sign(message_id, at, body),
        }
        try:
            url = self._secrets.fill(self._url).strip()
            async with self._http.post(url, data=body.encode(), headers=headers, allow_redirects=False) as answer:
                status = answer.status
        except (MissingSecret, aiohttp.ClientError, OSError, ValueError) as error:
            return None, _cause(error)
        if 300 <= status < 400:
            return status, "redirects are not followed"
        return status, None if 200 <= status < 300 else f"the endpoint answered {status}"


def _cause(error: Exception) -> str:
    """Describe a failure in fixed words, since a library's message would quote the URL and its secrets."""
    match error:
        case MissingSecret():
            return str(error).replace("the runner", "the notifier")
        case TimeoutError():
            return "no answer in time"
        case aiohttp.ClientConnectorDNSError():
            return "the host name was not found"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed or the certificate is not valid"
        case aiohttp.ClientConnectorError():
            return NOT_PUBLIC if NOT_PUBLIC in str(error.os_error) else "no connection could be made"
        case ValueError() | aiohttp.NonHttpUrlClientError():
            return "the URL is not valid"
    return "the connection broke, or the answer was not HTTP"
