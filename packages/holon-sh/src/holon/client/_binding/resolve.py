"""Finding a dependency's binding: given, then the default, the environment, the declaration."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holon.binding._default import default_binding
from holon.client._binding.target import Target, check_keys, names_server, target_of
from holon.client._catalog import AppSpec
from holon.client._errors import BindingError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def resolve(spec: AppSpec, given: Mapping[str, Any], root: Path) -> Target:
    """Where a call to this dependency goes now.

    Raises:
        BindingError: Nothing binds it, or the binding can't be used.
    """
    app, binding = spec.alias, given
    if not names_server(binding) and (default := default_binding(app)) is not None:
        binding = _laid_over(check_keys(app, default), binding)
    if names_server(binding):
        return target_of(app, binding)

    prefix = re.sub(r"[^A-Z0-9]", "_", app.upper())
    if token := os.environ.get(f"{prefix}_MCP_TOKEN", "").strip():
        bearer = {"headers": {"Authorization": f"Bearer {token}"}}
    else:
        bearer = {}
    if url := os.environ.get(f"{prefix}_MCP_URL", "").strip():
        try:
            target_of(app, {"endpoint": url})
        except BindingError:
            raise BindingError(f"{app}: {prefix}_MCP_URL is no http:// or https:// URL") from None
        return target_of(app, _laid_over({"endpoint": url, **bearer}, binding))
    if spec.declared is not None:
        declared = check_keys(app, spec.declared)
        if "endpoint" in declared:
            declared = _laid_over(declared, bearer)
        return declared_target(app, declared, root, binding)
    if "http_client" in binding:
        return target_of(app, _laid_over(bearer, binding))
    raise BindingError(
        f"{app} has no binding: set {prefix}_MCP_URL, pass one to "
        f"create_apps({{{app!r}: {{'endpoint': url}}}}), or use holon.binding.set_default_binding"
    )


def declared_target(
    app: str, declared: Mapping[str, Any], root: Path, extra: Mapping[str, Any] | None = None
) -> Target:
    """The target of a declaration: variables expanded, and a command run from `root`.

    Raises:
        BindingError: A variable is not set, or the binding can't be used.
    """
    expanded: list[str] = []
    binding = expand_variables(app, declared, expanded)
    if "command" in binding:
        binding["cwd"] = root / binding.get("cwd", "")
    return target_of(app, _laid_over(binding, extra or {}), expanded)


def expand_variables(app: str, declared: Any, expanded: list[str]) -> Any:
    """A declaration with each `${VAR}` replaced. The values used are added to `expanded`.

    Raises:
        BindingError: A variable is not set.
    """

    def look_up(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = os.environ.get(name)
        if default is not None and not value:
            return default
        if value is None:
            raise BindingError(
                f"{app}: its declaration needs the variable {name}, which is not set"
            )
        expanded.append(value)
        return value

    def expand(value: Any) -> Any:
        if isinstance(value, str):
            return _VARIABLE.sub(look_up, value)
        if isinstance(value, Mapping):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [expand(item) for item in value]
        return value

    return expand(declared)


def _laid_over(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**below, **above}
    for key, same in (("headers", str.lower), ("env", str)):
        if isinstance(below.get(key), Mapping) and isinstance(above.get(key), Mapping):
            replaced = {same(str(name)) for name in above[key]}
            kept = {name: v for name, v in below[key].items() if same(str(name)) not in replaced}
            merged[key] = {**kept, **above[key]}
    return merged
