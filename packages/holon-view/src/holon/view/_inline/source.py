"""A view's file on disk: finding it, reading it once, and logging what is wrong with it."""

import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from holon.view._errors import ViewError
from holon.view._inline.folder import read_text
from holon.view._inline.page import Page, assemble
from holon.view._policy import Policy

logger = logging.getLogger("holon.view")


class PageSource:
    def __init__(
        self,
        uri: str,
        file: Path,
        root: Path | None,
        starts: Sequence[Path],
        policy: Policy,
        *,
        reload: bool,
    ) -> None:
        """`starts` are the folders from which relative paths are tried, in order."""
        self._uri = uri
        self._file = file
        self._root = root
        self._starts = starts
        self._policy = policy
        self._reload = reload
        self._served: Page | None = None
        self._lock = threading.Lock()

    def serve(self) -> Page:
        """The page for a client: cached unless reloading, and with new problems logged."""
        with self._lock:
            if self._served is None or self._reload:
                try:
                    page = self.load()
                except ViewError as error:
                    logger.error("%s (looked for %s)", error, " and ".join(self._candidates()))
                    raise
                self._log_news(page)
                self._served = page
            return self._served

    def load(self) -> Page:
        """The page as it is on disk now."""
        start = next((at for at in self._starts if os.path.exists(at / self._file)), None)
        if start is None:
            raise self._error("does not exist; build the page, or fix the path")
        file = start / self._file
        if file.is_dir():
            raise self._error(f"is a folder; name the page, as in {self._file / 'index.html'}")
        folder = file.parent.resolve()
        root = folder if self._root is None else (start / self._root).resolve()
        if not folder.is_relative_to(root):
            raise self._error(f"is not inside root={self._root}")
        try:
            source = read_text(file)
        except UnicodeDecodeError as error:
            raise self._error(f"is not UTF-8 (at byte {error.start}); save it as UTF-8") from error
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from error
        if not source.strip():
            raise self._error("is empty; build the page")
        return assemble(source, folder, root, self._policy)

    def _error(self, fault: str) -> ViewError:
        # Clients read this, so it shows no more of the server's disk than the path as given.
        return ViewError(f"{self._uri}: {self._file} {fault}")

    def _candidates(self) -> list[str]:
        return list(dict.fromkeys(str(start / self._file) for start in self._starts))

    def _log_news(self, page: Page) -> None:
        for problem in page.problems:
            if self._served is None or problem not in self._served.problems:
                logger.warning("%s: %s", self._uri, problem)
        if not page.may_greet_host and (self._served is None or self._served.may_greet_host):
            logger.info(
                "%s never sends ui/initialize, and a host may hide it until it does: "
                "call connect() on an App from @modelcontextprotocol/ext-apps",
                self._uri,
            )
