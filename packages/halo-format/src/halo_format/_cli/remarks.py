"""What a user should know about a text that is stored exactly, but may not be read as meant."""

from halo_format._errors import HaloError, LimitExceeded
from halo_format._text.readers.grid import Grid
from halo_format._text.readers.reading import GLANCE_SECONDS, time_limit


def about_text(text: str) -> str | None:
    if "\r" in text and "\n" not in text:
        return "ends its lines with a lone carriage return, so lines() and grep() see one line"
    return None


def about_data(text: str, format: str) -> str | None:
    # It loads every reader, which no other command should wait for.
    from halo_format._text.readers.formats import read_as

    try:
        found = read_as(text, format, time_limit(GLANCE_SECONDS))
        if isinstance(found.value, Grid):
            found.value.cells(lambda name: False)
    except LimitExceeded:
        return None
    except HaloError as error:
        return f"is stored as text, but data() cannot read it as {format.upper()}. {error}"
    doubts = found.reading.notes
    return f"is stored as it is. {' '.join(doubts)}" if doubts else None
