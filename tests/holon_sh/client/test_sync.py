import _thread
import asyncio
import contextvars
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp.types import ElicitResult

from holon.client import CallTimeout, ToolCallError
from holon.client.generated import create_sync_apps
from holon.testing import as_principal
from support.catalogs import shop_catalog


@pytest.fixture
def shop(gateway):
    return create_sync_apps(shop_catalog(), {"shop": {"endpoint": gateway.url}}).shop


def test_everything_works_without_a_loop(shop, generation):
    assert shop.tools.lookup(id="A7")["total"] == 9.5
    assert shop.call_tool("lookup", id="missing").is_error
    assert shop.read_resource("shop://hours").contents[0].text == "nine to five"
    assert shop.get_prompt("greet", name="Ada").messages
    with pytest.raises(ToolCallError):
        shop.tools.lookup(id="missing")
    with pytest.raises(CallTimeout):
        shop.tools.wait({"timeout": 0.05})


def test_it_works_inside_a_running_loop(shop):
    async def cell():
        return shop.tools.lookup(id="A7")

    assert asyncio.run(cell())["id"] == "A7"


def test_threads_share_a_session_and_principals_do_not(shop, gateway):
    gateway.generation = "2025"
    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(lambda id: shop.tools.lookup(id=id)["id"], "abcdefgh"))
    assert ids == list("abcdefgh")
    assert gateway.methods().count("initialize") == 1
    with as_principal("ada"):
        shop.tools.lookup(id="A7")
    assert gateway.methods().count("initialize") == 2


def test_plain_callbacks_run_in_the_calling_thread_and_context(shop, generation):
    word, threads = contextvars.ContextVar("word"), []
    word.set("a")

    def answer(params):
        threads.append(threading.current_thread())
        return ElicitResult(
            action="accept", content={"word": shop.tools.lookup(id=word.get())["id"]}
        )

    assert shop.tools.ask({"elicit": answer}, topic="t") == {"result": "aa"}
    shop.tools.count({"progress": lambda *_: threads.append(threading.current_thread())}, to=2)
    assert threads == [threading.current_thread()] * 3


def test_a_callback_that_runs_out_of_answers_ends_the_call(shop):
    with pytest.raises(RuntimeError, match="StopIteration"):
        shop.tools.ask({"elicit": lambda params: next(iter(()))}, topic="t")


def test_an_async_callback_may_make_a_blocking_call(shop):
    async def answer(params):
        return ElicitResult(action="accept", content={"word": shop.tools.lookup(id="b")["id"]})

    assert shop.tools.ask({"elicit": answer}, topic="t") == {"result": "bb"}


@pytest.fixture
def terminal():
    """Make Ctrl-C work as it does at a terminal: a background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_cancels_the_call(shop, gateway, generation, terminal):
    def press():
        gateway.wait_for("waiting")
        _thread.interrupt_main()

    with ThreadPoolExecutor(1) as thread, pytest.raises(KeyboardInterrupt):
        thread.submit(press)
        shop.tools.wait()
    gateway.wait_for("cancelled")
    assert shop.tools.lookup(id="A7")["id"] == "A7"


def test_ctrl_c_at_a_question_ends_the_call(shop, generation):
    def interrupted(params):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shop.tools.ask({"elicit": interrupted}, topic="t")
    assert shop.tools.lookup(id="A7")["id"] == "A7"
