"""Halo for Claude: `install_halo` for the Agent SDK, and `.raw` for the Messages API."""

# Claude Code starts `halo-claude hook` after every tool call, so importing this package must cost
# next to nothing. Even `typing` is too slow, and type checkers know this constant by its name.
TYPE_CHECKING = False

__all__ = ["HaloSession", "InstallHaloResult", "install_halo"]

if TYPE_CHECKING:
    from halo_format import HaloSession
    from halo_format_claude._install import InstallHaloResult, install_halo
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from halo_format_claude import _install

        return getattr(_install, name)

    def __dir__():
        return sorted({*globals(), *__all__})
