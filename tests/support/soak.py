"""Many concurrent calls, with the server killed and restarted midway."""

import asyncio
import collections
import contextlib
import gc
import sys
from dataclasses import dataclass

import psutil
from mcp import MCPError

from holon.client.generated import create_apps
from support import shop as shop_module
from support.catalogs import shop_catalog
from support.servers import free_port, listening


@dataclass
class Outcome:
    answered: int
    errors: collections.Counter
    wrong_answers: int
    ran_twice: int
    answered_after_restart: int
    descriptors: list[int]
    """The most that were open during each quarter of the calls."""
    memory: list[int]
    """Bytes in use at the end of each quarter, if they were weighed."""


async def soak(folder, *, calls, concurrency, generation, weigh=True, python=sys.executable):
    port, journal = free_port(), folder / f"journal-{generation}"
    command = [python, shop_module.__file__, port, journal, generation]
    binding = {"endpoint": f"http://127.0.0.1:{port}/mcp"}
    shop = create_apps(shop_catalog(), {"shop": binding}).shop
    ids, answers, errors = iter(range(calls)), {}, collections.Counter()
    descriptors, memory = [0] * 4, []
    halfway, me = asyncio.Event(), psutil.Process()

    def measure(id):
        quarter, step = divmod(id, calls // 4)
        if step % 25 == 0:
            count = me.num_handles() if sys.platform == "win32" else me.num_fds()
            descriptors[quarter] = max(descriptors[quarter], count)
        if weigh and step == calls // 4 - 1:
            gc.collect()
            memory.append(me.memory_info().rss)

    async def worker():
        for id in ids:
            measure(id)
            if id == calls // 2:
                halfway.set()
            try:
                answers[id] = (await shop.tools.charge({"timeout": 120}, id=str(id)))["result"]
            except MCPError as error:
                errors[type(error).__name__] += 1
                # Otherwise a slow restart would use up every call that is left.
                await restarted.wait()

    restarted = asyncio.Event()
    with contextlib.ExitStack() as servers:
        first = await asyncio.to_thread(servers.enter_context, listening(command, port))
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(worker())
            await halfway.wait()
            first.kill()
            await asyncio.to_thread(first.wait)
            await asyncio.to_thread(servers.enter_context, listening(command, port))
            before_restart = len(answers)
            restarted.set()

    runs = collections.Counter(journal.read_text(encoding="utf-8").splitlines())
    return Outcome(
        answered=len(answers),
        errors=errors,
        wrong_answers=sum(
            got != str(id) or not runs[f"charge {id}"] for id, got in answers.items()
        ),
        ran_twice=sum(count > 1 for count in runs.values()),
        answered_after_restart=len(answers) - before_restart,
        descriptors=descriptors,
        memory=memory,
    )
