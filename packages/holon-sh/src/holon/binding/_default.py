from collections.abc import Callable

from holon.binding._binding import Binding
from holon.binding._serving import why_serving

_resolver: Callable[[str], Binding | None] | None = None


def set_default_binding(resolver: Callable[[str], Binding | None] | None) -> None:
    """Have `resolver` bind every dependency that `create_apps` was given no binding for.

    It is called with the alias on every call, in the caller's context, and returns `None` to
    leave the choice to the environment and the declaration. Passing `None` removes it.

    Raises:
        TypeError: `resolver` is neither a function nor `None`.
        RuntimeError: It would replace another function, in a process that serves requests.
    """
    global _resolver
    if resolver is not None and not callable(resolver):
        raise TypeError(
            "set_default_binding takes a function from an alias to a binding, such as "
            f"{{'orders': binding}}.get; got a {type(resolver).__name__}"
        )
    if resolver and _resolver and resolver != _resolver and why_serving():
        raise RuntimeError(
            "set_default_binding holds for the whole process, so replacing it would give one "
            "user's binding to another's request. Set one function, which reads the user from a "
            "context variable; or to replace it on purpose, call set_default_binding(None) first"
        )
    _resolver = resolver


def default_binding(alias: str) -> Binding | None:
    resolver = _resolver
    return None if resolver is None else resolver(alias)
