"""Changing Claude Code's settings files in a way that can be undone."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from halo_format import HaloError
from halo_format.cli import ConfigFile
from halo_format_claude._scopes import Scope

VERSION = 1

Place = Sequence[str | int]


class Settings:
    """One JSON file. `added` lists the keys that are Halo's doing; an empty one means the file."""

    def __init__(self, path: Path, added: list[Place]) -> None:
        self.added = added
        self.file = ConfigFile(path, default="{}\n")
        self.json = self.file.json
        self.get([], dict)
        if not path.exists():
            self.claim([])

    def get(self, place: Place, kind: type) -> Any:
        """The object or array at a place, or an empty one. Raises `HaloError` for anything else."""
        value = self.get(place[:-1], dict).get(place[-1], kind()) if place else self.json.value
        if not isinstance(value, kind):
            name, noun = ".".join(map(str, place)), "an object" if kind is dict else "an array"
            raise HaloError(f"{self.file.path}: expected {name or 'the file'} to be {noun}")
        return value

    def claim(self, place: Place) -> None:
        if list(place) not in self.added:
            self.added.append(list(place))

    def put(self, place: Place, value: object) -> None:
        """Add a member that is absent, and the objects on the way to it."""
        if place and place[-1] not in self.get(place[:-1], dict):
            self.put(place[:-1], {})
            self.json.add(place, value)
            self.claim(place)

    def append(self, place: Place, item: object) -> None:
        self.put(place, [])
        self.json.add([*place, len(self.get(place, list))], item)

    def include(self, place: Place, word: str) -> None:
        if word not in self.get(place, list):
            self.append(place, word)
            self.claim([*place, word])

    def take_back(self) -> None:
        """Remove the words that were included, and the objects and arrays that are left empty."""
        for *parent, key in sorted(filter(None, self.added), key=len, reverse=True):
            container = self.json.value
            for step in parent:
                container = container.get(step) if isinstance(container, dict) else None
            if isinstance(container, list) and key in container:
                self.json.remove([*parent, container.index(key)])
            elif isinstance(container, dict) and container.get(key) in ({}, []):
                self.json.remove([*parent, key])

    @property
    def is_changed(self) -> bool:
        return bool(self.json.text != self.file.original)

    def save(self) -> None:
        if [] in self.added and not self.json.value and not self.json.comments():
            self.file.path.unlink(missing_ok=True)
        else:
            self.file.save()


class Installation:
    """A scope's files, and the receipt that tells Halo's additions from what the user had.

    The receipt lies in the Skill's folder. It names keys, and holds none of the user's values.

    Raises:
        HaloError: A file cannot be read, or is malformed.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._receipt = scope.receipt
        self.exists = self._receipt.exists()
        new_folders = sum(not each.exists() for each in (scope.skill, *scope.skill.parents))
        receipt = self._read_receipt() if self.exists else {}
        # As a project, the home folder has its Skill in the same place as the user.
        self._flag = "--project" if scope.is_project else "--user"
        if (flag := receipt.get("scope", self._flag)) != self._flag:
            raise HaloError(f"Halo is installed in {scope.settings.parent} with {flag}")
        self._folders: int = receipt.get("folders", new_folders)
        self.settings = Settings(scope.settings, receipt.get("settings", []))
        self.servers = Settings(scope.servers, receipt.get("servers", []))

    def save(self, skill: bytes) -> None:
        """The hook comes last, so that a failure leaves no maps without a tool to read them."""
        added = {"settings": self.settings.added, "servers": self.servers.added}
        self.scope.skill.mkdir(parents=True, exist_ok=True)
        receipt = json.dumps(
            {"version": VERSION, "scope": self._flag, "folders": self._folders, **added}
        )
        self._receipt.write_text(f"{receipt}\n", encoding="utf-8")
        (self.scope.skill / "SKILL.md").write_bytes(skill)
        self.servers.save()
        self.settings.save()

    def delete(self) -> None:
        self.settings.save()
        self.servers.save()
        if self.exists:
            (self.scope.skill / "SKILL.md").unlink(missing_ok=True)
            self._receipt.unlink()
            for folder in (self.scope.skill, *self.scope.skill.parents)[: self._folders]:
                # One that holds anything else by now stays.
                with contextlib.suppress(OSError):
                    folder.rmdir()

    def _read_receipt(self) -> dict[str, Any]:
        receipt = ConfigFile(self._receipt).json.value
        kinds = {"version": int, "folders": int, "settings": list, "servers": list}
        if isinstance(receipt, dict) and isinstance(version := receipt.get("version"), int):
            if version > VERSION:
                raise HaloError(
                    f"{self._receipt} is of version {version}: upgrade halo-format-claude"
                )
            if all(isinstance(receipt.get(key), kind) for key, kind in kinds.items()):
                return receipt
        raise HaloError(f"{self._receipt} is damaged: delete its folder, and run this again")
