"""Why a message to a URL got no answer. None quotes the URL or a header, which may be secret."""

import contextlib

import httpx2

from halo_format._proxy.lines import INTERNAL_ERROR, METHOD_NOT_FOUND, Message, Object, member

_CONNECTION_CLOSED = -32000


class Unanswered(Exception):
    """The server may or may not have acted on the message."""

    def __init__(self, text: str, error: Object | None = None) -> None:
        super().__init__(text)
        self.error = error or {"code": _CONNECTION_CLOSED, "message": text}
        """The JSON-RPC error to give the host."""


class Refused(Unanswered):
    """The server answered with an HTTP error."""

    def __init__(self, status: int, advice: str = "", error: Object | None = None) -> None:
        text = f"The server answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}"
        text += f": {advice}" if advice else ""
        code = METHOD_NOT_FOUND if status == httpx2.codes.NOT_FOUND else INTERNAL_ERROR
        super().__init__(text, error or {"code": code, "message": text})
        self.status = status

    @classmethod
    async def of(cls, response: httpx2.Response) -> "Refused":
        """The server's own JSON-RPC error is kept, if it sent one."""
        error: Object = {}
        with contextlib.suppress(httpx2.HTTPError):
            error = member(Message(await response.aread()).body, "error")
        if isinstance(error.get("code"), int) and isinstance(error.get("message"), str):
            return cls(response.status_code, error=error)
        if response.next_request is not None:
            moved = response.next_request.url.copy_with(userinfo=b"", query=None)
            return cls(response.status_code, f"if {moved} is the server, give that as its URL")
        return cls(response.status_code)


class SessionLost(Unanswered):
    """The server does not know our session, so it has not acted on the message."""

    def __init__(self) -> None:
        super().__init__("The server has ended the session")
