"""Webhooks over HTTPS, from a notifier that trusts one private CA."""

import asyncio
import ssl
from contextlib import AsyncExitStack
from datetime import timedelta
from ipaddress import ip_address

from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from standardwebhooks import Webhook

from jurat_bus.log import now
from tests.notifier.test_webhooks import Receiver, finished, history
from tests.support.command import Jurat

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, name):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.certificate = self.sign(self.name, self.key, 1, x509.BasicConstraints(True, None), signs_certificates)

    def sign(self, subject, key, days, *critical):
        draft = x509.CertificateBuilder(self.name, subject, key.public_key(), x509.random_serial_number())
        draft = draft.not_valid_before(now() - timedelta(days=9)).not_valid_after(now() + timedelta(days=days))
        draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False)
        for extension in critical:
            draft = draft.add_extension(extension, True)
        return draft.sign(self.key, hashes.SHA256()).public_bytes(PEM)

    def server(self, file, address="127.0.0.1", days=1):
        """Return the TLS context of a server whose certificate is for `address`, and ends in `days`."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(private + self.sign(x509.Name([]), key, days, names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context


async def test_only_a_target_with_a_trusted_certificate_gets_the_message(idle, tmp_path, monkeypatch):
    ours, file = Authority("ours"), tmp_path / "server.pem"
    (tmp_path / "ca.pem").write_bytes(ours.certificate)
    targets = {
        "trusted": ours.server(file),
        "other-ca": Authority("other").server(file),
        "other-host": ours.server(file, address="127.0.0.2"),
        "expired": ours.server(file, days=-1),
    }
    monkeypatch.setenv("JURAT_WEBHOOK_ALLOW_PRIVATE", "true")
    await idle.start("api", "projector")
    receiver, webhooks = Receiver(), {}
    async with AsyncExitStack() as stack:
        for name, context in targets.items():
            server = RawTestServer(receiver.answer, host="127.0.0.1")
            await server.start_server(ssl=context)
            stack.push_async_callback(server.close)
            webhooks[name] = await idle.client.create_webhook(f"https://127.0.0.1:{server.port}/{name}")
        await idle.log.append(finished(1))
        # A process of its own, since aiohttp reads the trusted certificates when it is imported.
        command = Jurat(tmp_path, SSL_CERT_FILE=str(tmp_path / "ca.pem"))
        notifier = command.start("serve", "notifier")
        stack.push_async_callback(asyncio.to_thread, command.finish, notifier)
        stack.callback(notifier.terminate)
        causes = {name: (await history(idle.client, webhook, 1))[0].cause for name, webhook in webhooks.items()}

    refused = "the TLS handshake failed or the certificate is not valid"
    assert causes == {"trusted": None, "other-ca": refused, "other-host": refused, "expired": refused}
    ((path, body, headers),) = receiver.requests
    assert (path, Webhook(webhooks["trusted"].secret).verify(body, headers)["data"]["execution"]) == ("/trusted", "e1")
