"""For your own tests: stand in for a dependency, or for a caller."""

from holon.testing._fake import Fake, RecordedCall, fake
from holon.testing._principal import as_principal

__all__ = ["Fake", "RecordedCall", "as_principal", "fake"]
