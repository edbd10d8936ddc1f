"""What a view declares to its host: the `_meta.ui` of its resource."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from mcp.server.apps import ResourceCsp, ResourcePermissions

from holon.view._origins import Origin, Scheme, declared_origin, respell, scheme_of

DomainList = Literal["connect_domains", "resource_domains", "frame_domains", "base_uri_domains"]
Permission = Literal["camera", "microphone", "geolocation", "clipboard_write"]
Policy = Mapping[DomainList, list[Origin | Scheme]]


def declared_policy(lists: Mapping[DomainList, Iterable[str] | None]) -> Policy:
    """Check and normalise the domain lists.

    Raises:
        TypeError: If a list is one string, or holds something else.
        ValueError: If an entry could widen or break the policy.
    """
    return {argument: _origins(argument, entries) for argument, entries in lists.items()}


def lacking(policy: Policy, argument: DomainList, origin: Origin) -> list[Origin]:
    """What `argument` must gain before a page can use `origin`."""
    needed = [origin]
    if (argument, origin.host) == ("resource_domains", "fonts.googleapis.com"):
        # That origin has only the stylesheets. The fonts that they name are on this one.
        needed.append(Origin("https", "fonts.gstatic.com", None))
    return [each for each in needed if not any(entry.covers(each) for entry in policy[argument])]


def ui_metadata(
    policy: Policy,
    permissions: Iterable[Permission] | ResourcePermissions | None,
    prefers_border: bool | None,
    domain: str | None,
) -> dict[str, Any]:
    """The value of `_meta.ui`.

    Raises:
        TypeError: If `permissions` is one string, or `prefers_border` is not a bool.
        ValueError: If a permission is unknown, or `domain` is not one word.
    """
    if prefers_border is not None and not isinstance(prefers_border, bool):
        raise TypeError(f"prefers_border must be True, False or None, got {prefers_border!r}")
    if domain is not None and (not isinstance(domain, str) or domain.split() != [domain]):
        raise ValueError(f"domain must be the one name that your host prescribes, got {domain!r}")
    lists = {argument: list(map(str, origins)) for argument, origins in policy.items() if origins}
    ui = {
        "csp": _on_the_wire(ResourceCsp.model_validate(lists)),
        "permissions": _on_the_wire(_permissions(permissions)),
        "domain": domain,
        "prefersBorder": prefers_border,
    }
    return {key: value for key, value in ui.items() if value is not None}


def _origins(argument: DomainList, entries: Iterable[str] | None) -> list[Origin | Scheme]:
    if isinstance(entries, str):
        raise TypeError(f"{argument} must be a list: write {argument}=[{respell(entries)}]")
    origins: list[Origin | Scheme] = []
    for entry in entries or ():
        if not isinstance(entry, str):
            raise TypeError(f"{argument} must hold strings, got {entry!r}")
        try:
            origins.append(declared_entry(argument, entry))
        except ValueError as fault:
            raise ValueError(f"{argument}: {entry!r} {fault}") from None
    return list(dict.fromkeys(origins))


def declared_entry(argument: DomainList, entry: str) -> Origin | Scheme:
    """Read one entry of a domain list.

    Raises:
        ValueError: If it could widen or break the policy.
    """
    scheme = scheme_of(entry)
    if scheme and entry.lower() == str(scheme):
        if argument != "resource_domains":
            raise ValueError("is allowed only in resource_domains")
        return scheme
    return declared_origin(entry, allow_sockets=argument == "connect_domains")


def _permissions(given: Iterable[str] | ResourcePermissions | None) -> ResourcePermissions:
    if isinstance(given, ResourcePermissions):
        return given
    if isinstance(given, str):
        raise TypeError(f"permissions must be a list: write permissions=[{given!r}]")
    if isinstance(given, Mapping):
        # The wire's own form is `{"camera": {}}`. `{"camera": False}` must not ask for it.
        given = [name for name, value in given.items() if value not in (None, False)]
    names = list(given or ())
    fields = ResourcePermissions.model_fields
    for name in names:
        if not any(name in (known, field.alias) for known, field in fields.items()):
            raise ValueError(f"permissions: {name!r} is not one of {', '.join(fields)}")
    return ResourcePermissions.model_validate({name: {} for name in names})


def _on_the_wire(model: ResourceCsp | ResourcePermissions) -> dict[str, Any] | None:
    return model.model_dump(by_alias=True, exclude_none=True) or None
