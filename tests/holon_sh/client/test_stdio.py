import asyncio
import contextlib
import logging

import psutil
import pytest
from mcp.shared.exceptions import ConnectionClosedError

from holon.testing import as_principal
from support.shop import make_shop


def test_the_life_of_a_child(bind, stdio, caplog, capfd):
    shop = bind(**stdio, env={"FLAVOUR": "dummy-secret"})
    caplog.set_level(logging.INFO, "holon.client.stderr")

    async def answer(params):
        return {"action": "accept", "content": {"word": "a"}}

    async def pid():
        return (await shop.tools.about())["pid"]

    async def main():
        (first,) = set(await asyncio.gather(pid(), pid(), pid()))
        assert await shop.tools.ask({"elicit": answer}, topic="t") == {"result": "aa"}
        with pytest.raises(ConnectionClosedError, match=r"may have run; .* cheese \*\*\*$"):
            await shop.tools.crash()
        second = await pid()
        with as_principal("ada"):
            return {first, second, await pid()}

    pids = asyncio.run(main())
    assert len(pids) == 3
    assert not any(map(psutil.pid_exists, pids))
    assert "shop: out of cheese" in caplog.text
    assert "dummy-secret" not in caplog.text
    assert capfd.readouterr().err == ""


def test_an_in_process_servers_lifespan_runs_once_and_ends_with_the_loop(bind):
    events = []

    @contextlib.asynccontextmanager
    async def lifespan(server):
        events.append("up")
        yield
        await asyncio.sleep(0)
        events.append("down")

    shop = bind(server=make_shop(lifespan=lifespan))

    async def main():
        await shop.tools.lookup(id="A7")
        await shop.tools.lookup(id="A7")

    asyncio.run(main())
    assert events == ["up", "down"]
