"""What a binding offers its server to ask for: the folders to work in, and a model."""

import asyncio
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp.types import (
    CreateMessageRequestParams,
    CreateMessageResult,
    ListRootsResult,
    TextContent,
)

from holon.client._errors import BindingError

OFFERS = ("roots", "sampling")


@dataclass(frozen=True)
class Offers:
    """A server is told of them when it connects, so only equal ones share a connection."""

    roots: tuple[str, ...] | None = None
    """As `file://` URIs."""
    sampling: Callable[[CreateMessageRequestParams], Any] | None = None

    def list_roots(self) -> ListRootsResult:
        return ListRootsResult.model_validate({"roots": [{"uri": uri} for uri in self.roots or ()]})

    async def sample(self, params: CreateMessageRequestParams) -> CreateMessageResult:
        """The model's answer. A plain function runs in a thread, since a model takes seconds."""
        assert self.sampling is not None
        if inspect.iscoroutinefunction(self.sampling):
            answer = self.sampling(params)
        else:
            answer = await asyncio.to_thread(self.sampling, params)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str):
            text = TextContent(text=answer)
            return CreateMessageResult(role="assistant", content=text, model="unknown")
        if not isinstance(answer, CreateMessageResult):
            got = type(answer).__name__
            raise TypeError(f"sampling must return text or a CreateMessageResult, got {got}")
        return answer


def offers_of(binding: Mapping[str, Any]) -> Offers:
    """Raises `BindingError` for a value of the wrong kind."""
    roots, sampling = binding.get("roots"), binding.get("sampling")
    if sampling is not None and not callable(sampling):
        raise BindingError("'sampling' must be a function from a request to the model's answer")
    if sampling is not None and type(sampling).__hash__ is None:
        sampling = sampling.__call__  # Such as a dataclass's. A bound method can be compared.
    if roots is None:
        return Offers(None, sampling)
    if isinstance(roots, str) or not isinstance(roots, Sequence):
        raise BindingError("'roots' must be a list of folders")
    return Offers(tuple(map(_uri, roots)), sampling)


def _uri(root: object) -> str:
    if isinstance(root, str) and root.startswith("file://"):
        return root
    if not isinstance(root, str | os.PathLike) or "://" in str(root):
        raise BindingError("each of 'roots' must be a path or a file:// URI")
    return Path(os.path.abspath(os.path.expanduser(root))).as_uri()
