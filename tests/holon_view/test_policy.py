import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.server.apps import ResourcePermissions

from holon.view import app_view


def ui(**options):
    return app_view("ui://test/index.html", "Test", "index.html", **options).meta["ui"]


@pytest.mark.parametrize(
    ("entry", "normal"),
    [
        ("HTTPS://API.Example.com/", "https://api.example.com"),
        ("https://example.com:443", "https://example.com"),
        ("http://example.com:443", "http://example.com:443"),
        ("api.example.com", "https://api.example.com"),
        ("*.example.com", "https://*.example.com"),
        ("wss://live.example.com:8443", "wss://live.example.com:8443"),
        ("http://localhost:*", "http://localhost:*"),
        ("https://faß.example", "https://xn--fa-hia.example"),
    ],
)
def test_domains_are_normalised_and_listed_once(entry, normal):
    assert ui(connect_domains=[entry, normal]) == {"csp": {"connectDomains": [normal]}}


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("https://a.test https://b.test", "write 'https://a.test', 'https://b.test'"),
        ("https://a.test,https://b.test", "write 'https://a.test', 'https://b.test'"),
        ("https://a.test; script-src *", "write 'https://a.test'"),
        ("https://a.test\n", "write 'https://a.test'"),
        ("'https://a.test'", "write 'https://a.test'"),
        ("'unsafe-eval'", "write 'https://api.example.com'"),
        ("https://a.test/v1", "more than an origin; write 'https://a.test'"),
        ("https://me@a.test", "more than an origin; write 'https://a.test'"),
        ("localhost:3000", "needs its scheme; write 'http://localhost:3000'"),
        ("self", "needs its scheme"),
        (
            "*",
            "too wide; name a domain, as in 'https://api.example.com' or 'https://*.example.com'",
        ),
        ("https://*", "too wide"),
        ("https://*.com", "too wide"),
        ("https://a.*.test", "too wide"),
        ("https:", "is not an origin"),
        ("data:image/png", "is not an origin"),
        ("filesystem:", "is not an origin"),
        ("", "is not an origin"),
        ("https://a.test:70000", "no host and port"),
        ("https://a.test；b", "no host and port"),
        ("ftp://a.test", "as 'https://a.test'"),
        ("wss://a.test", "belongs in connect_domains"),
    ],
)
def test_an_entry_that_could_widen_or_break_the_policy_is_refused(entry, advice):
    with pytest.raises(ValueError, match=f"^resource_domains: .*{re.escape(advice)}"):
        ui(resource_domains=[entry])


def test_data_and_blob_are_accepted_for_resources_only():
    listed = ui(resource_domains=["DATA:", "https://a.test", "blob:", "data:"])["csp"]
    assert listed == {"resourceDomains": ["data:", "https://a.test", "blob:"]}
    for argument in ("connect_domains", "frame_domains", "base_uri_domains"):
        with pytest.raises(ValueError, match="'data:' is allowed only in resource_domains"):
            ui(**{argument: ["data:"]})


@given(st.sampled_from(["", "https://", "https://*."]), st.text("a.*:/1 ;'\"\\%@é，\0\u2028"))
def test_whatever_is_accepted_is_one_plain_origin(start, rest):
    try:
        [origin] = ui(frame_domains=[f"{start}a{rest}"])["csp"]["frameDomains"]
    except ValueError:
        return
    assert re.fullmatch(r"https?://(\*\.)?[a-z0-9.-]+(:(\d+|\*))?", origin)
    assert ui(frame_domains=[origin])["csp"]["frameDomains"] == [origin]


@pytest.mark.parametrize(
    ("options", "error", "advice"),
    [
        ({"frame_domains": "https://a.test"}, TypeError, "frame_domains=['https://a.test']"),
        ({"base_uri_domains": [None]}, TypeError, "must hold strings, got None"),
        ({"permissions": "camera"}, TypeError, "permissions=['camera']"),
        ({"permissions": ["clipboard"]}, ValueError, "geolocation, clipboard_write"),
        ({"prefers_border": "no"}, TypeError, "True, False or None"),
        ({"ignore": "a.png"}, TypeError, "ignore=['a.png']"),
        ({"ignore": [1]}, TypeError, "must hold strings"),
        ({"domain": "a b"}, ValueError, "one name"),
    ],
)
def test_other_mistakes_show_the_right_spelling(options, error, advice):
    with pytest.raises(error, match=re.escape(advice)):
        ui(**options)


@pytest.mark.parametrize(
    "permissions",
    [
        ["clipboard_write"],
        ["clipboardWrite"],
        {"clipboardWrite": {}, "camera": False},
        ResourcePermissions(clipboard_write={}),
    ],
)
def test_permissions_in_each_spelling(permissions):
    assert ui(permissions=permissions) == {"permissions": {"clipboardWrite": {}}}
