"""halo-format-claude without the Agent SDK: the raw binding works; the other names its extra."""

from halo_format_claude import install_halo
from halo_format_claude.raw import create_raw_halo

halo = create_raw_halo()
assert halo.encode_result("numbers", {}, list(range(5000))).startswith('[halo] map "m1"')
assert "5000" in halo.fetch(["length(m1)"])
try:
    install_halo()
except ImportError as error:
    assert "agent-sdk" in str(error)
else:
    raise AssertionError("install_halo ran without the Agent SDK")
