"""One small web service in each framework. A route answers with the child that served it.

The tests run it under real servers. `python service.py PORT` serves it with the standard library.
"""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext

from holon.binding import as_caller
from holon.client.generated import create_apps, create_sync_apps
from support import scripted
from support.catalogs import catalog_of

CHILD = {"command": sys.executable, "args": ["-S", "-P", scripted.__file__]}
shop = create_apps(catalog_of(None), {"shop": CHILD}).shop
sync_shop = create_sync_apps(catalog_of(None), {"shop": CHILD}).shop
shared_shop = create_sync_apps(catalog_of(None), {"shop": {**CHILD, "reuse": True}}).shop


def child(user="", app=sync_shop):
    with as_caller(user) if user else nullcontext():
        return app.call_tool("pid").structured_content["pid"]


async def async_child(user=""):
    with as_caller(user) if user else nullcontext():
        return (await shop.call_tool("pid")).structured_content["pid"]


def wsgi(environ, start_response):
    app = shared_shop if environ["PATH_INFO"] == "/shared" else sync_shop
    start_response("200 OK", [])
    return [b"%d" % child(environ["QUERY_STRING"].removeprefix("user="), app)]


def fastapi():
    from fastapi import Depends, FastAPI

    jobs, workers, threads = asyncio.Queue(), [], ThreadPoolExecutor(1)

    @asynccontextmanager
    async def lifespan(app):
        await async_child()  # uvicorn doesn't listen yet.
        yield

    app = FastAPI(lifespan=lifespan)
    app.get("/")(async_child)
    app.get("/shared")(lambda user="": child(user, shared_shop))

    def plain_dependency(user: str):
        with as_caller(user):
            yield

    @app.get("/plain-dependency", dependencies=[Depends(plain_dependency)])
    async def after_a_plain_dependency():
        return await async_child()

    @app.get("/executor")
    async def in_an_executor(user: str):
        with as_caller(user):
            return await asyncio.get_running_loop().run_in_executor(threads, child)

    async def work():
        while True:
            (await jobs.get()).set_result(await async_child())

    @app.get("/worker")
    async def by_a_worker_that_a_request_started(user: str):
        with as_caller(user):
            workers[:] = workers or [asyncio.create_task(work())]
            jobs.put_nowait(done := asyncio.Future())
            return await done

    return app


def flask():
    from flask import Flask, request

    app = Flask(__name__)
    app.get("/", endpoint="plain")(lambda: str(child(request.args["user"])))
    app.get("/shared", endpoint="shared")(lambda: str(child(request.args["user"], shared_shop)))
    return app


def django():
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path

    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
    globals()["urlpatterns"] = [
        path("", lambda request: HttpResponse(child(request.GET["user"]))),
        path("shared", lambda request: HttpResponse(child(request.GET["user"], shared_shop))),
    ]
    return get_wsgi_application()


if __name__ == "__main__":
    from wsgiref.simple_server import make_server

    with as_caller("whoever started it"):
        child()
        make_server("127.0.0.1", int(sys.argv[1]), wsgi).serve_forever()
