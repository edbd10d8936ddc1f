"""The data in a text. One module a format, with no I/O.

`known` lists them, and `formats` picks one. That loads them all, so it is imported only when
first needed.
"""

from halo_format._text.readers.reading import GLANCE_SECONDS, MOST_OF_IT, time_limit


def holds_data(text: str) -> bool:
    """Whether most of a text is data, so that a query serves a model better than the text would."""
    from halo_format._text.readers.formats import glance

    found = glance(text, time_limit(GLANCE_SECONDS))
    return found is not None and found.share >= MOST_OF_IT
