import asyncio

import pytest

from jurat_commands import keys
from jurat_domain.refusals import Unauthenticated
from tests.support.command import Jurat

FIRST_KEY = "jurat_first-key-0123456789abcdef"


async def test_provisioning_again_does_not_bring_back_a_revoked_first_key(idle, tmp_path):
    jurat = Jurat(tmp_path, JURAT_FIRST_KEY=FIRST_KEY)
    done = await asyncio.to_thread(jurat, "provision")
    assert done.returncode == 0, done.stderr
    assert await idle.log.stream.api("CONSUMER.INFO.JURAT_EVENTS.runner", {}, unless=10014)
    key = await keys.authenticate(idle.log, FIRST_KEY, None)
    await keys.revoke(idle.log, key, key.id)
    assert (await asyncio.to_thread(jurat, "provision")).returncode == 0
    with pytest.raises(Unauthenticated, match="revoked"):
        await keys.authenticate(idle.log, FIRST_KEY, None)
