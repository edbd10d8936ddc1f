"""What an audit finds, and the words for each kind of finding."""

from dataclasses import dataclass

from holon.view._origins import Origin
from holon.view._policy import DomainList

_HOST_IT = "serve it from an origin in resource_domains"


@dataclass(frozen=True)
class Problem:
    """Something that the page loads, and that will not load in the host's frame."""

    target: str
    """The outside origin that is blocked, or the local URL that could not be inlined."""

    message: str
    """What is wrong and what to do about it."""

    argument: str | None = None
    """For a blocked origin, the argument of `app_view` to add `target` to."""

    def __str__(self) -> str:
        return self.message


def blocked(origin: Origin, argument: DomainList) -> Problem:
    message = f"the policy blocks {origin}: add {argument}=['{origin}']"
    return Problem(str(origin), message, argument)


def missing(url: str) -> Problem:
    return Problem(url, f"{url} is not in the build folder: build the page again, or fix the path")


def outside_build(url: str) -> Problem:
    return Problem(
        url,
        f"{url} is outside the build folder, so it is not inlined: move it in, "
        "or pass root= if the page is in a subfolder of the build",
    )


def unreadable(url: str, reason: str) -> Problem:
    return Problem(url, f"{url} cannot be inlined: {reason}")


def unbuilt(url: str) -> Problem:
    return Problem(
        url,
        f"{url} is source that no browser runs: run `vite build`, and serve dist/index.html",
    )


def bare_import(name: str) -> Problem:
    return Problem(
        name,
        f"no browser can import {name!r} by name: run `vite build`, and serve dist/index.html",
    )


def separate_chunk(url: str) -> Problem:
    return Problem(
        url,
        f"{url} is a separate chunk, which the frame cannot load: build one page into one bundle, "
        "with build.rolldownOptions.output.codeSplitting = false (Vite 8) "
        "or build.rollupOptions.output.inlineDynamicImports = true (earlier)",
    )


def font(url: str) -> Problem:
    return Problem(
        url,
        f"the font {url} cannot load, as the policy blocks local and data: fonts: {_HOST_IT}, "
        "or use the host's fonts",
    )


def worker(url: str) -> Problem:
    return Problem(url, f"the worker {url} cannot start in the frame: run its code in the page")


def local_request(url: str) -> Problem:
    return Problem(
        url,
        f"the page asks for {url}, but a frame has no server behind it: import it into the bundle, "
        "call a tool, or use a full URL whose origin is in connect_domains",
    )


def local_frame(url: str) -> Problem:
    return Problem(url, f"the frame {url} cannot be local: serve it from one of frame_domains")


def plugin(url: str) -> Problem:
    return Problem(url, f"the policy blocks <object> and <embed>: show {url} in <img> or <iframe>")


def not_embeddable(url: str) -> Problem:
    return Problem(url, f"{url} is no image, audio or video that can be inlined: {_HOST_IT}")


def blocked_scheme(url: str) -> Problem:
    target = url.partition(":")[0] + ":"
    return Problem(target, f"the policy blocks this use of a {target} URL: inline the content")
