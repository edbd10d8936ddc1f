"""The build folder: the only place from which files may enter a page."""

import base64
import hashlib
import json
import os
from pathlib import Path
from urllib.parse import unquote

# Not `mimetypes`, whose answers depend on the machine.
MEDIA_TYPES = {
    ".apng": "image/apng",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".cur": "image/x-icon",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jfif": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".jxl": "image/jxl",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
    ".aac": "audio/aac",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".mov": "video/quicktime",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
    ".vtt": "text/vtt",
}
FONT_TYPES = {
    ".eot": "application/vnd.ms-fontobject",
    ".otf": "font/otf",
    ".ttc": "font/collection",
    ".ttf": "font/ttf",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
}


class BuildFolder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._bases = ["/"]
        self._seen: dict[Path, bytes | None] = {}

    def locate(self, url: str, folder: Path) -> Path | None:
        """Where a local URL in a file of `folder` leads, or `None` if that is outside the build."""
        path = _path_of(url)
        if path.startswith("/"):
            base = max((base for base in self._bases if path.startswith(base)), key=len)
            folder, path = self._root, path.removeprefix(base)
        try:
            # Checked before links are followed too: on Windows, resolving can open a network share.
            file = Path(os.path.normpath(folder / path))
            if file.is_relative_to(self._root) and file.resolve().is_relative_to(self._root):
                return file
        except (OSError, ValueError, RuntimeError):
            return None
        return None

    def find(self, url: str, folder: Path) -> Path | None:
        """The file of the build that a local URL names, if there is one."""
        file = self.locate(url, folder)
        if file is None:
            return None
        if file not in self._seen:
            self._seen[file] = _digest(file)
        return file if os.path.isfile(file) else None

    def has_changed(self) -> bool:
        """Whether any file that was looked for has since changed, come or gone."""
        return any(_digest(file) != digest for file, digest in self._seen.items())

    def learn_base(self, url: str) -> None:
        """Notice a build made with `base: "/shop/"`, from the URL of its script or stylesheet."""
        steps = _path_of(url).split("/")
        if steps[0] or ".." in steps or self.find(url, self._root):
            return
        for cut in range(2, len(steps)):
            if self.find("/".join(steps[cut:]), self._root):
                self._bases.append("/".join(steps[:cut]) + "/")
                return


def as_text(data: bytes) -> str:
    """Unicode text, without a byte order mark and with its line ends as they are."""
    return data.decode(json.detect_encoding(data))


def read_text(file: Path) -> str:
    return as_text(file.read_bytes())


def data_url(file: Path) -> str:
    """Always base64, which is safe within any quotes of HTML, CSS and JavaScript."""
    data = base64.b64encode(file.read_bytes()).decode("ascii")
    return f"data:{(MEDIA_TYPES | FONT_TYPES)[file.suffix.lower()]};base64,{data}"


def suffix_of(url: str) -> str:
    return os.path.splitext(_path_of(url))[1].lower()


def _digest(file: Path) -> bytes | None:
    try:
        return hashlib.sha256(file.read_bytes()).digest() if file.is_file() else None
    except OSError:
        return None


def _path_of(url: str) -> str:
    return unquote(url.partition("#")[0].partition("?")[0]).replace("\\", "/")
