import io
import json
from dataclasses import dataclass

import pytest

from halo_format.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def halo(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, with its default store in a new folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("HALO_STORE", raising=False)
    monkeypatch.delenv("HALO_SESSION", raising=False)

    def run(*words, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8"))
        return Outcome(main(words), *capsys.readouterr())

    return run
