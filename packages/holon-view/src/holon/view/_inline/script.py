"""Inlining the images that a script names, and checking what else it loads.

Scripts are searched, not parsed, so only URLs that are written out can be seen. A URL counts only
where it is loaded: bundles are full of others, such as XML namespaces and links to manuals.
"""

import json
import re
from pathlib import Path
from typing import Literal

from holon.view import _problems as problems
from holon.view._inline.folder import MEDIA_TYPES, suffix_of
from holon.view._inline.loader import Loader, is_absolute, is_font
from holon.view._origins import scheme_of
from holon.view._policy import DomainList

_QUOTE = r"""\\?["'`]"""
_TEXT = r"""[^"'`\s\\]"""
_NAME = r"[A-Za-z_$][\w$]*+"
_LITERAL = rf"{_QUOTE}(?P<url>{_TEXT}++)"
# Also a constant, as in `fetch(API + "/x")` and `fetch(`${API}/x`)`.
_ARGUMENT = (
    r"\s*+(?:new (?:URL|Request)\(\s*+)*"
    rf"(?:(?:`\$\{{)?(?P<name>{_NAME})\s*+[}}+,)]|{_LITERAL})"
)

_REQUEST = re.compile(
    r"(?:(?<![\w$.])(?:window\.|globalThis\.|self\.)?fetch\(|new (?:WebSocket|EventSource)\("
    r"|\.sendBeacon\(|\baxios(?:\.\w+)?\(|\bbaseURL\s*:"
    rf"|\.open\(\s*{_QUOTE}(?i:GET|POST|PUT|PATCH|DELETE|HEAD){_QUOTE}\s*,){_ARGUMENT}"
)
_ELEMENT = re.compile(
    rf"(?:\b(?:src|srcSet|poster)\s*[:=]|setAttribute\({_QUOTE}src{_QUOTE},|new Audio\(){_ARGUMENT}"
)
_CSS_URL = re.compile(rf"\burl\((?:{_QUOTE})?(?P<url>https?://{_TEXT}+?)(?:{_QUOTE})?\)")
_TAG_BEFORE = re.compile(rf"(?:<|\(\s*{_QUOTE})(iframe|img|script|video|audio|source)\b", re.I)
_CONSTANT = re.compile(rf"(?<![\w$.])({_NAME})\s*+=\s*+{_QUOTE}((?:https?|wss?)://{_TEXT}++)")
_COMMENT_LINE = re.compile(r"^[ \t]*(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.MULTILINE | re.DOTALL)

_DYNAMIC_IMPORT = re.compile(rf"(?<![\w$.])import\(\s*{_LITERAL}{_QUOTE}\s*[,)]")
_STATIC_IMPORT = re.compile(
    r"""(?:\A|(?<=[;}\n]))[ \t]*+(?:import|export)\b"""
    r"""(?:[\w$*{},\s]{1,20000}?\bfrom)?\s*+["'](?P<url>[^"'\s]++)["']"""
)
_WORKER = re.compile(rf"new (?:Shared)?Worker\((?:{_QUOTE}{_QUOTE}\+)?(?:new URL\()?{_LITERAL}")
_RESOLVED_FILE = re.compile(rf"new URL\({_LITERAL}{_QUOTE},\s*import\.meta\.url\)\.href")
_FILE_NAME = re.compile(
    r"""(?:(?<=["'`])|(?<=url\())[\w@%~+./ -]{1,300}\.\w{2,5}"""
    rf"""(?:[?#][^"'`\s\\)]*+)?(?={_QUOTE}|\))"""
)

# What stands before or after a string, and tells how the script uses it.
_RELATIVE_TO_MODULE = re.compile(rf"{_QUOTE}\s*,\s*import\.meta\.url")
_LOADED = re.compile(
    rf"(?:(?:\b(?:src|srcSet|srcset|poster)(?:{_QUOTE})?\s*[:=]"
    rf"|setAttribute\({_QUOTE}(?:src|poster){_QUOTE},|new Audio\()\s*{_QUOTE}"
    rf"|url\((?:{_QUOTE})?|(?:<(?:use|image)\b|\W(?:use|image)\W,)[^>]*href\W*)$"
)
_AS_DATA = re.compile(
    r"(?:[{,]\s*(?:[\w$]+|\S[^\s:,]*[\"'`])\s*:|[=!]=|\bcase|\.[\w$]+\s*=)"
    rf"\s*{_QUOTE}$"
)
_AS_PICTURE = re.compile(
    r"(?:icon|image|img|logo|avatar|photo|picture|thumbnail|cover|background|sound|audio|video|src)"
    rf"(?:_?url)?(?:{_QUOTE})?\s*[:=]\s*{_QUOTE}$",
    re.IGNORECASE,
)
_COMPARED = re.compile(rf"{_QUOTE}\s*[=!]=")
# Calls that send, print or compare their arguments, and never load them.
_IN_DATA_CALL = re.compile(
    r"(?:\b(?:stringify|callServerTool|callTool|sendMessage|updateModelContext|postMessage)"
    r"|\bconsole\.\w+|\.(?:startsWith|endsWith|includes|indexOf|writeText))"
    r"\((?:(?!=>)[^();]|\([^()]*\))*+$"
)
# A content hash, as in `/assets/logo-BdX3k_9a.png`. One in 300 happens to look like a word or a
# date, so those count too, but only in the folder that Vite writes to.
_HASHED = re.compile(
    r"\.?/(?:.*/)?assets/[^/]+-[\w-]{8}\.\w+"
    r"|\.?/.*[-.](?![A-Z]?[a-z_-]*[\d_-]*\.)(?:[\w-]{8}|[\da-f]{9,32})\.\w+"
)


def inline_script(code: str, folder: Path, loader: Loader) -> str:
    """`code`, written in `folder`, with the build's images in place of their paths."""
    live_code = _COMMENT_LINE.sub("", code)
    seen = _check_imports(live_code, folder, loader) | _check_loads(live_code, loader)

    def replace(match: re.Match[str]) -> str:
        url = match[0]
        before = code[max(match.start() - 40, 0) : match.start()]
        after = code[match.end() : match.end() + 40]
        start = _start_of(url, before, after, folder, loader)
        if start is None or url in seen:
            return url
        is_media = suffix_of(url) in MEDIA_TYPES or is_font(url)
        use = _use_of(url, code[max(match.start() - 400, 0) : match.start()], after)
        if is_media and use == "data":
            if url in live_code:
                loader.report(problems.only_named(url))
            return url
        if is_media and use == "maybe asset":
            loader.guessed.add(url)
        # A sprite's `#id` may be added later, as in Vue's `sprite + "#icon"`.
        if loader.is_sprite(url, start) or re.search(r"(?:<use\b|\Wuse\W,)[^>]*href\W*$", before):
            return loader.embed_sprite(url, start)
        if is_media:
            return loader.embed(url, start)
        # Scripts and styles named here are a chunk's preloads; the chunk is already reported.
        if suffix_of(url) not in (".js", ".mjs", ".css", ".html", ".map") and url in live_code:
            loader.report(problems.local_request(url))
        return url

    def replace_sprite(match: re.Match[str]) -> str:
        if not loader.is_sprite(match["url"], folder):
            return match[0]
        return json.dumps(loader.embed_sprite(match["url"], folder))

    code = _RESOLVED_FILE.sub(replace_sprite, code)
    return _FILE_NAME.sub(replace, code)


def safe_in_script_element(code: str) -> str:
    """`code` with the same meaning, but unable to end its element early or keep it from ending."""
    code = re.sub(r"</(?=script)", r"<\\/", code, flags=re.IGNORECASE)
    code = code.replace("\0", r"\x00")  # HTML reads a NUL as U+FFFD.
    if "<!--" not in code:
        return code
    # After `<!--`, a `<script>` hides the next `</script>`. The escape also works in identifiers.
    return re.sub(r"<([sS])(?=(?i:cript)[\s/>])", lambda s: f"<\\u{ord(s[1]):04x}", code)


def _start_of(url: str, before: str, after: str, folder: Path, loader: Loader) -> Path | None:
    """The folder from which a string names a file of the build; `None` if it is just text."""
    if _RELATIVE_TO_MODULE.match(after):
        start = folder
    elif re.search(rf"\+\s*{_QUOTE}$", before):
        return None  # The tail of a longer URL.
    elif re.search(rf"[{{,]\s*{_QUOTE}$", before) and re.match(rf"{_QUOTE}\s*:", after):
        return None  # A key, as `import.meta.glob` makes.
    elif "/" in url or _LOADED.search(before):
        start = loader.page_folder
    else:
        return None
    return start if loader.build.find(url, start) else None


def _use_of(url: str, before: str, after: str) -> Literal["asset", "maybe asset", "data"]:
    """Whether a string that names a file stands for its content, or only for its name."""
    if _RELATIVE_TO_MODULE.match(after) or _HASHED.match(url):
        return "asset"
    if _IN_DATA_CALL.search(before):
        return "data"
    before = before[-40:]
    if _LOADED.search(before):
        return "asset"
    if _COMPARED.match(after) or (_AS_DATA.search(before) and not _AS_PICTURE.search(before)):
        return "data"
    # Vite writes an import from `public/` as a path from the root, with no hash to tell it by.
    return "maybe asset" if url.startswith("/") else "data"


def _check_imports(code: str, folder: Path, loader: Loader) -> set[str]:
    """Report the modules and workers that cannot load, and return their URLs."""
    seen = set()
    first_statement = len(code) - len(code.lstrip())
    for match in [*_STATIC_IMPORT.finditer(code), *_DYNAMIC_IMPORT.finditer(code)]:
        url, is_static = match["url"], match.re is _STATIC_IMPORT
        seen.add(url)
        # Further down, an import of nothing real is more likely a sample in a string.
        opens_module = is_static and match.start() <= first_statement
        if is_absolute(url):
            loader.loads_outside_code |= loader.check_outside(url, "resource_domains")
        elif url.startswith((".", "/")):
            if opens_module or loader.build.find(url, folder):
                loader.report(problems.separate_chunk(url), fatal=is_static)
        elif opens_module and not loader.has_import_map:
            loader.report(problems.bare_import(url), fatal=True)
    for match in _WORKER.finditer(code):
        if not loader.allows(scheme_of(match["url"])):
            loader.report(problems.worker(match["url"]))
        seen.add(match["url"])
    return seen


def _check_loads(code: str, loader: Loader) -> set[str]:
    """Report the requests and elements that cannot load, and return the local URLs requested."""
    constants = list(_CONSTANT.finditer(code))
    seen = set()
    for match in _REQUEST.finditer(code):
        url = _url_of(match, constants)
        if not url or url.startswith("${") or loader.check_outside(url, "connect_domains"):
            continue
        if "/" in url or suffix_of(url):
            loader.report(problems.local_request(url))
            seen.add(url)
    for match in _ELEMENT.finditer(code):
        url = _url_of(match, constants)
        if is_absolute(url):
            loader.check_outside(url, _list_for(code[max(match.start() - 200, 0) : match.start()]))
    for match in _CSS_URL.finditer(code):
        loader.check_outside(match["url"], "resource_domains")
    return seen


def _url_of(load: re.Match[str], constants: list[re.Match[str]]) -> str:
    """The URL that a load is given, directly or by a constant's name; empty if it is unknown."""
    if load["url"]:
        return load["url"]
    for constant in reversed(constants):
        name, url = constant.groups()
        # A minifier reuses one-letter names in every function, so those must be close by.
        is_in_reach = len(name) > 1 or 0 < load.start() - constant.start() < 1000
        if name == load["name"] and is_in_reach and not url.startswith("http://www.w3.org/"):
            return url
    return ""


def _list_for(before: str) -> DomainList:
    """The list that governs a `src`, going by the last element named before it."""
    tags = _TAG_BEFORE.findall(before)
    return "frame_domains" if tags and tags[-1].lower() == "iframe" else "resource_domains"
