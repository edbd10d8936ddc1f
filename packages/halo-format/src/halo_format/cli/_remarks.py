"""What a user should know about a text that is stored exactly, but may not be read as meant."""

from halo_format._errors import HaloError
from halo_format._query.table import read_csv


def about_text(text: str) -> str | None:
    if "\r" in text and "\n" not in text:
        return "ends its lines with a lone carriage return, so lines() and grep() see one line"
    return None


def about_table(text: str) -> str | None:
    doubts: list[str] = []
    try:
        read_csv(text, note=doubts.append)
    except HaloError as error:
        return f"is stored as text. {error}"
    return f"is stored as it is. {' '.join(doubts)}" if doubts else None
