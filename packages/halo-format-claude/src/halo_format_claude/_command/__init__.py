"""The `halo-claude` command: arguments and exit status.

setup    `install` and `uninstall`
earlier  taking out an installation of version 1
"""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path

from halo_format import HaloError
from halo_format.tooling import data_folder, parse_size, shared_location, with_retries
from halo_format_claude._command import setup
from halo_format_claude._plugin.folder import Settings
from halo_format_claude._plugin.server import serve


def main(words: list[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    try:
        if words[:1] == ["hook"]:
            # The status of a usage error would make Claude Code show it to the model.
            raise HaloError("Halo is a plugin now: run `halo-claude install` again")
        options = _parser().parse_args(words)
        # Claude Code may save its settings while an earlier release's entries are taken out.
        with_retries(lambda: _run(options))
    except SystemExit as stop:
        return int(stop.code or 0)
    except (HaloError, OSError) as error:
        print(f"halo-claude: {error}", file=sys.stderr)
        return 1
    return 0


def _run(options: argparse.Namespace) -> None:
    if options.command == "serve":
        return serve(options.folder)
    if options.project and not options.project.is_dir():
        raise HaloError(f"there is no folder {options.project}")
    project = options.project and options.project.resolve()
    if options.command == "uninstall":
        lines = setup.uninstall(project, dry_run=options.dry_run)
    else:
        settings = Settings(
            store=shared_location(options.store),
            pipes=str(data_folder() / "running"),
            threshold=options.threshold,
            text_threshold=options.text_threshold,
            exclude=[*([] if options.read else ["Read"]), *options.exclude],
            despite_hooks=options.despite_hooks,
        )
        lines = setup.install(project, settings, dry_run=options.dry_run)
    print("\n".join(lines))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "halo-claude", description="Keep large tool results out of Claude Code's context."
    )
    parser.add_argument("--version", action="version", version=version("halo-format-claude"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    install = command("install", "add Halo to Claude Code, as a plugin")
    uninstall = command("uninstall", "remove the plugin")
    server = command("serve", "be the plugin's server; Claude Code runs this")
    server.add_argument("folder", type=Path, help="the plugin's folder")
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
    sizes = {
        "--threshold": "smaller results pass unchanged (2048)",
        "--text-threshold": "so do smaller texts and built-in output (16000, or --threshold)",
    }
    for flag, purpose in sizes.items():
        install.add_argument(flag, type=parse_size, metavar="BYTES", help=purpose)
    patterns = {
        "--exclude": "leave a tool alone, by name or pattern such as 'mcp__github__*'; repeatable",
        "--despite-hooks": "give a tool maps although another hook runs after it; repeatable",
    }
    for flag, purpose in patterns.items():
        install.add_argument(flag, action="append", default=[], metavar="TOOL", help=purpose)
    install.add_argument("--store", help="a store's path or URL, in place of the halo command's")
    return parser
