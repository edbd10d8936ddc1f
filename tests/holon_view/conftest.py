import pytest

from holon.view import app_view
from support.plain_http import no_certificates  # noqa: F401
from support.view_preview import browser, edited, tab  # noqa: F401


@pytest.fixture
def build(tmp_path):
    """Make a view of `dist/index.html`, from that page and other files named relative to it."""

    def build(page, files=(), **options):
        for name, content in {"index.html": page, **dict(files)}.items():
            file = tmp_path / "dist" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return app_view("ui://test/index.html", "Test", tmp_path / "dist" / "index.html", **options)

    return build
