"""`holon.apps`, wherever and whenever it was generated."""

import os
import subprocess
import sys

import pytest

GENERATE = """
import pathlib
package = pathlib.Path({folder!r}, "holon", "apps")
package.mkdir(parents=True)
(package / "part.py").write_text("name = 'generated'")
(package / "__init__.py").write_text("from holon.apps.part import name as apps")
"""
USE = "from holon.apps import apps; import holon.apps; print(apps, holon.apps.apps)"


def run(code, folder):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env, text=True)


@pytest.mark.parametrize("folder", [".", "src"])
def test_it_imports_after_a_generate_even_if_it_was_tried_before(tmp_path, folder):
    code = f"""
import sys
sys.path.append("src")  # As an editable install does: after holon-sh.
try:
    import holon.apps
except ModuleNotFoundError as error:
    print(error.name, "holon types generate" in str(error))
{GENERATE.format(folder=folder)}
{USE}
"""
    assert run(code, tmp_path).splitlines() == ["holon.apps True", "generated generated"]
