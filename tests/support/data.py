"""Where the project and the public test data are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"


def shared(*parts):
    """A path in the public data; skips the test where the folder is absent."""
    if not DATA.is_dir():
        pytest.skip("the public test data (../shared/data) is absent", allow_module_level=True)
    return DATA.joinpath(*parts)


def shared_files(pattern):
    """The matching files, for `parametrize`; one skipped case where the folder is absent."""
    if not DATA.is_dir():
        absent = pytest.mark.skip(reason="the public test data (../shared/data) is absent")
        return [pytest.param(None, marks=absent, id="absent")]
    files = sorted(DATA.glob(pattern))
    assert files, f"nothing in {DATA} matches {pattern}"
    return [pytest.param(path, id=path.relative_to(DATA).as_posix()) for path in files]
