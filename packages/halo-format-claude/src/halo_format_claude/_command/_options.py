"""Arguments and exit status."""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path

from halo_format import HaloError
from halo_format.cli import parse_size
from halo_format_claude._command import _hook, _setup
from halo_format_claude._scopes import Scope


def run(words: list[str], event: bytes) -> int:
    """A hook never exits with 2, which would make Claude Code show its error to the model."""
    try:
        options = _parser().parse_args(words)
    except SystemExit as stop:
        return 1 if stop.code and words[:1] == ["hook"] else int(stop.code or 0)
    try:
        if options.command == "hook":
            sys.stdout.write(_hook.reply_to(event, options))
        else:
            print("\n".join(_set_up(options)))
    except (HaloError, OSError) as error:
        print(f"halo-claude: {error}", file=sys.stderr)
        return 1
    return 0


def _set_up(options: argparse.Namespace) -> list[str]:
    if options.project and not options.project.is_dir():
        raise HaloError(f"there is no folder {options.project}")
    scope = Scope.of_project(options.project.resolve()) if options.project else Scope.of_user()
    if options.command == "uninstall":
        return _setup.uninstall(scope, dry_run=options.dry_run)
    exclude = [*([] if options.read else ["Read"]), *options.exclude]
    settings = _setup.HookSettings(
        options.store, options.threshold, options.text_threshold, exclude
    )
    return _setup.install(scope, settings, dry_run=options.dry_run)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "halo-claude", description="Keep large tool results out of Claude Code's context."
    )
    parser.add_argument("--version", action="version", version=version("halo-format-claude"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    install = command("install", "add Halo's hook, its fetch tool with permission, and its Skill")
    uninstall = command("uninstall", "take out what install added")
    hook = command("hook", "answer one hook event from standard input; Claude Code runs this")
    for each in (install, uninstall):
        scope = each.add_mutually_exclusive_group()
        scope.add_argument("--user", action="store_true", help="in all your projects (the default)")
        scope.add_argument(
            "--project",
            nargs="?",
            const=Path(),
            type=Path,
            metavar="FOLDER",
            help="in one project: this folder, or the one given",
        )
        each.add_argument("--dry-run", action="store_true", help="only say what would change")
    install.add_argument("--read", action="store_true", help="give maps for the Read tool too")
    for each in (install, hook):
        each.add_argument(
            "--threshold",
            type=parse_size,
            metavar="BYTES",
            help="smaller results pass unchanged (2048)",
        )
        each.add_argument(
            "--text-threshold",
            type=parse_size,
            metavar="BYTES",
            help="smaller texts with no data in them are shown whole (16000, or --threshold)",
        )
        each.add_argument(
            "--exclude",
            action="append",
            default=[],
            metavar="TOOL",
            help="leave a tool alone, by name or pattern such as 'mcp__github__*'; repeatable",
        )
        each.add_argument("--store", help="a store's path or URL, in place of the halo command's")
    hook.add_argument("--session", help="the session that the fetch tool reads")
    return parser
