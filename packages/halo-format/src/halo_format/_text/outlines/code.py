"""Classes and functions, in any language that indents their bodies.

It goes by each line's look and needs no parser, so a file that is cut short has an outline too.
"""

import re
from collections.abc import Iterator

from halo_format._text.outlines.part import LONGEST_LINE, Document, Part

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|final"
    r"|abstract|sealed|partial|data|open|async|unsafe|override|virtual|inline|extern|suspend) +)*"
)
_NAME = r"(?P<name>[A-Za-z_$][\w$]*)"
_DEFINITIONS = [
    (
        "class",
        rf"(?:class|struct|interface|enum|trait|record|module|namespace) +{_NAME}"
        rf"(?:$|\s*[(:{{<\[]| +(?:extends|implements)\b)",
    ),
    ("class", rf"type +{_NAME}\S* +(?:struct|interface)\b"),
    ("class", r"impl(?:<.*?>)? +(?P<name>[^{]*[^{ ]) *(?:\{|$)"),
    (
        "function",
        rf"(?:def|sub|function\*?|fn|fun|func(?: +\([^()]*\))?) +"
        rf"(?:self\.)?{_NAME}[?!]?\s*(?:[(<\[{{]|$)",
    ),
    (
        "function",
        rf"(?:const|let|var) +{_NAME}[^=]*= *"
        r"(?:async *)?(?:function\b|(?:\([^()]*\)|\w+)[^=()]*=>)",
    ),
    # A method, or a function in C's manner.
    (
        "function",
        rf"(?:[\w<>\[\],.:?]+[ *&]+){{0,4}}(?:\w+::)?{_NAME} *\([^;()]*\)[\w\s:<>\[\],.|?]*\{{\s*$",
    ),
]
_PATTERNS = [(kind, re.compile(_MODIFIERS + pattern)) for kind, pattern in _DEFINITIONS]
_MAY_DEFINE = re.compile(
    r"\b(?:class|struct|interface|enum|trait|record|module|namespace|impl|def|sub|function|fn|func?)\b"
    r"|=>|\{\s*$"
)
_STATEMENTS = re.compile(
    r"(?:if|else|for|foreach|while|switch|catch|try|return|match|with|new|using|lock|synchronized|await|function)\b"
)
_LONG_STRING = re.compile("\"\"\"|'''")
_MARKDOWN = re.compile(r"```|~~~\w*$")
_CLOSER = re.compile(r"[})\]]+[;,)]*\s*(?://.*)?$|end\b")
_GOES_ON = re.compile(r"[{)\]]|where\b")
_SENTENCE = re.compile(r"(?:[^\s=(){};]{1,30} ){5}")
_LINES_A_DEFINITION = 400


def parts(document: Document) -> list[Part]:
    found: list[Part] = []
    unended: list[tuple[int, Part]] = []
    last_code = 0
    for number, indent, code in _statements(document):
        if code is None:
            last_code = number
            continue
        if _MARKDOWN.match(code):
            return []
        while unended and indent <= unended[-1][0]:
            is_own = indent == unended[-1][0]
            if is_own and _GOES_ON.match(code) and not _CLOSER.match(code):
                break
            unended.pop()[1].last_line = number if is_own and _CLOSER.match(code) else last_code
        if part := _definition(code, number, len(unended) + 1):
            found.append(part)
            unended.append((indent, part))
        last_code = number
    for _, part in unended:
        part.last_line = last_code
    has_bodies = any(part.last_line > part.line for part in found)
    # Prose indents the code that it quotes.
    is_quoted = _is_mostly_prose(document) and all(document.line(p.line)[0] == " " for p in found)
    has_bodies &= not is_quoted
    return found if has_bodies and len(found) * _LINES_A_DEFINITION >= len(document.lines) else []


def _is_mostly_prose(document: Document) -> bool:
    unindented = [line for line in document.lines[:500] if line[:1].isalnum()]
    return 2 * sum(bool(_SENTENCE.match(line)) for line in unindented) > len(unindented)


def _statements(document: Document) -> Iterator[tuple[int, int, str | None]]:
    """The lines that are not blank or comments. One inside a long string has no code."""
    quote = ""
    for number, line in document.numbered():
        code = line.lstrip()
        if not quote and (not code or code.startswith(("#", "//", "/*", "* ", "*/"))):
            continue
        indent = len(line) - len(code)
        # A brace on a line of its own opens the body of the line above.
        if number < len(document.lines) and document.lines[number][:LONGEST_LINE].strip() == "{":
            code += " {"
        yield number, indent, None if quote else code
        for mark in _LONG_STRING.findall(document.lines[number - 1]):
            quote = "" if mark == quote else quote or mark


def _definition(code: str, line: int, level: int) -> Part | None:
    if not _MAY_DEFINE.search(code):
        return None
    for kind, pattern in _PATTERNS:
        if match := pattern.match(code):
            is_statement = pattern is _PATTERNS[-1][1] and _STATEMENTS.match(code)
            return None if is_statement else Part(kind, match["name"], line, line, level)
    return None
