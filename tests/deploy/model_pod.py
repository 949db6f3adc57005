"""Runs in a pod: a scripted model that counts the calls about each ticket. On 8443 it has a company's certificate.

It also stands in for a git server, and for AWS's token service and Bedrock.
"""

import asyncio
import re
import ssl
import time
from collections import Counter, defaultdict

from aiohttp import web
from model import ScriptedModel, echo, quote_the_agent

SESSION = "session-of-the-role"
ROLE = f"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>{SESSION}</SessionToken>
<Expiration>2100-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


class CountingModel(ScriptedModel):
    def __init__(self):
        super().__init__(remember=False)
        self.agent, self.judge = self._agent, self._judge
        self.counts, self.delay = defaultdict(Counter), 0
        self.app.router.add_get("/calls", self._show_calls)
        self.app.router.add_get("/waiting", self._show_waiting)
        self.app.router.add_put("/delay", self._set_delay)
        self.app.router.add_get("/repository/info/refs", self._list_refs)
        self.app.router.add_post("/sts/", self._assume_role)
        self.app.router.add_post("/model/{name}/converse", self._converse)

    def _count(self, request):
        self.counts[request.kind].update(set(re.findall(r"ticket-\d+", request.text)))

    async def _agent(self, request):
        self._count(request)
        start = time.monotonic()
        while time.monotonic() < start + self.delay:
            await asyncio.sleep(0.1)
        return echo(request)

    def _judge(self, request):
        self._count(request)
        return quote_the_agent(request)

    async def _show_calls(self, _):
        return web.json_response(self.counts)

    async def _show_waiting(self, _):
        return web.json_response(self.in_flight)

    async def _set_delay(self, http):
        self.delay = await http.json()
        return web.Response()

    async def _list_refs(self, _):
        return web.Response(text=f"{'a' * 40}\trefs/heads/main\n")

    async def _assume_role(self, http):
        self.counts["token"].update([(await http.post())["WebIdentityToken"]])
        return web.Response(text=ROLE)

    async def _converse(self, http):
        if http.headers.get("X-Amz-Security-Token") != SESSION:
            return web.json_response({"message": "not signed as the role"}, status=403)
        message = {"role": "assistant", "content": [{"text": "You said: something"}]}
        usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
        return web.json_response({"output": {"message": message}, "stopReason": "end_turn", "usage": usage})


async def serve():
    company = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    company.load_cert_chain("company.pem", "key.pem")
    runner = web.AppRunner(CountingModel().app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, port=8443, ssl_context=company).start()
    await web.TCPSite(runner, port=8000).start()
    await asyncio.Event().wait()


asyncio.run(serve())
