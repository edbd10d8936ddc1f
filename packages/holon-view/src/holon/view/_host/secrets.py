"""Keeping credentials out of what we print. A server's error may repeat the one that it got."""

# Anything shorter is a word such as `Bearer`, and hiding it would garble the message.
_SHORTEST = 8


class Secrets:
    def __init__(self) -> None:
        self._words: set[str] = set()

    def add(self, *values: str) -> None:
        self._words |= {
            word for value in values for word in value.split() if len(word) >= _SHORTEST
        }

    def hide(self, text: str) -> str:
        for word in sorted(self._words, key=len, reverse=True):
            text = text.replace(word, "***")
            # A long message is cut short, maybe in the middle of a token.
            start = text.rfind(word[:_SHORTEST])
            if start >= 0 and word.startswith(text[start:]):
                text = f"{text[:start]}***"
        return text
