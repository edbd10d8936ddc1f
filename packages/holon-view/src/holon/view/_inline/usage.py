"""Whether a page can use a CSS rule. A library's stylesheet is mostly rules that it cannot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Escapes come first, so that a class such as `w-\[2px\]` keeps its brackets.
_ASIDE = re.compile(r"(\\.)|/\*.*?\*/|\[[^\]]*\]|\([^()]*\)", re.DOTALL)
_NAME = re.compile(r"[.#](?!\d)((?:[\w-]|\\.)+)")
_QUOTES = "\"'`"


Selectors = tuple[str, ...]
"""Those of a rule and of the rules around it. Empty for what is in no rule."""


@dataclass(frozen=True)
class FontFace:
    family: str


Rule = Selectors | FontFace


def may_apply(rule: Rule, content: str, font_choices: Sequence[tuple[Selectors, str]]) -> bool:
    """Whether a page's markup and scripts may use a rule.

    `font_choices` are the CSS declarations that can name a font, each with its selectors.
    """
    if not isinstance(rule, FontFace):
        return _may_match(rule, content)
    family = rule.family.lower()
    return family in content.lower() or any(
        family in declaration.lower() and _may_match(selectors, content)
        for selectors, declaration in font_choices
    )


def _may_match(selectors: Selectors, content: str) -> bool:
    """Whether a rule, under these nested selectors, may apply in a page's markup and scripts.

    False only if every way to match needs a class or an id that `content` never mentions.
    """
    return all(
        selector.lstrip().startswith("@")
        or any(
            all(_is_mentioned(name, content) for name in _NAME.findall(choice))
            for choice in _bare(selector).split(",")
        )
        for selector in selectors
    )


def _bare(selector: str) -> str:
    """Without comments, attribute tests and the arguments of `:not()` and the like."""
    while (shorter := _ASIDE.sub(lambda match: match[1] or "", selector)) != selector:
        selector = shorter
    return selector


def _is_mentioned(name: str, content: str) -> bool:
    if "\\" in name:
        return True
    if name in content and re.search(rf"{re.escape(name)}(?![\w-])", content):
        return True
    # A script may put the name together, as in `"flag-" + code` or `base + "-open"`.
    for joint in re.finditer("[-_]", name):
        head, tail = name[: joint.end()], name[joint.start() :]
        if any(head + mark in content for mark in (*_QUOTES, "${")) or any(
            mark + tail in content for mark in (*_QUOTES, "}")
        ):
            return True
    return False
