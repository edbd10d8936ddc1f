"""Real Vite builds, read from a running server and shown by the official bridge in Chromium."""

import contextlib
import json
import random
import runpy
import struct

import pytest
from mcp.server import MCPServer

from holon.view import app_view
from support.app_host import app_host, built_checkout
from support.view_pages import origin

pytestmark = pytest.mark.outside

HARD_TEXT = "</script><!-- <script> </SCRIPT > é"
IMAGES_PAGE = """<!doctype html>
<link rel="icon" href="/public.bmp">
<script type="module" src="/main.js"></script>
<body><img src="/html.bmp"><img srcset="/html.bmp 1x"><div id="tile"></div></body>"""
IMAGES_SCRIPT = f"""
import "./style.css";
import imported from "./imported.bmp";
import sprite from "./icons.svg?no-inline";
const base = import.meta.env.BASE_URL;
const sources = [imported, new URL("./by url.bmp", import.meta.url).href];
if (base !== "./") sources.push(import.meta.env.BASE_URL + "public.bmp");
for (const src of sources) document.body.append(Object.assign(new Image(), {{ src }}));
const svg = `<svg><use href="${{sprite}}#box"/></svg>`;
document.body.insertAdjacentHTML("beforeend", svg);
window.text = {json.dumps(HARD_TEXT)};
"""
IMAGE_WIDTHS = """Promise.all([
  ...document.images,
  Object.assign(new Image(), { src: getComputedStyle(tile).backgroundImage.slice(5, -2) }),
].map((image) => image.decode().then(() => image.naturalWidth, () => 0)))"""
# A `<use>` has no size until the frame is first laid out.
ICON_WIDTH = """new Promise(function look(resolve) {
  const { width } = document.querySelector("use").getBBox();
  width || performance.now() > 60_000 ? resolve(width) : setTimeout(look, 10, resolve);
})"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with app_host(tmp_path_factory.mktemp("host")) as host:
        yield host


@pytest.fixture
def project(host, tmp_path):
    """Write a project's files to where Vite finds its packages."""

    def write(files):
        folder = host.folder / tmp_path.name
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@contextlib.contextmanager
def shown(host, file, **options):
    server = MCPServer("views", log_level=None)
    view = app_view("ui://test/index.html", "Test", file, **options)
    view.tool(server, name="show")(lambda: "shown")
    with host.showing(server, "show", {}):
        yield view


def bitmap(width):
    """An image too large for Vite to inline by itself."""
    pixels = random.Random(width).randbytes(width * 40 * 4)
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, width, 40, 1, 32)
    return header + pixels


def test_checkout_shows_an_order_pays_it_and_reaches_only_its_declared_origin(
    host, monkeypatch, tmp_path
):
    folder = built_checkout(tmp_path)

    with origin() as (declared, reached), origin() as (undeclared, not_reached):
        monkeypatch.setenv("SHOP_ORIGIN", declared)
        example = runpy.run_path(str(folder / "server.py"))
        assert example["view"].audit() == []

        with host.showing(example["server"], "checkout", {"id": "A7"}):
            assert host("waitFor", "#total:not(:empty)") == "€62.90"
            assert host("connectedApp") == "Checkout"
            assert "2 × Espresso cup\t€17.00" in host("waitFor", "#lines")
            assert host("evaluate", "getComputedStyle(pay).borderRadius") == "6px"

            assert not example["ORDERS"]["A7"].paid
            host("click", "#pay")
            assert host("waitFor", "body:has(#pay:disabled) #status") == "Paid. Thank you!"
            assert example["ORDERS"]["A7"].paid

            assert host("evaluate", f"fetch('{declared}/a').then((r) => r.text())") == "hello"
            violation = f"""new Promise((resolve) => {{
              document.onsecuritypolicyviolation = (event) => resolve(event.blockedURI);
              fetch('{undeclared}/b').then(() => resolve('reached'), () => {{}});
            }})"""
            assert host("evaluate", violation) == f"{undeclared}/b"

    assert (reached, not_reached) == (["/a"], [])


@pytest.mark.parametrize("base", ["/", "./", "/shop/"])
def test_a_vite_build_keeps_its_images_styles_and_strings(host, project, base):
    folder = project(
        {
            "index.html": IMAGES_PAGE,
            "main.js": IMAGES_SCRIPT,
            "style.css": "#tile { background: url(./tile.bmp) }",
            "html.bmp": bitmap(41),
            "imported.bmp": bitmap(42),
            "by url.bmp": bitmap(43),
            "public/public.bmp": bitmap(44),
            "tile.bmp": bitmap(45),
            "icons.svg": '<svg><symbol id="box"><rect width="7" height="7"/></symbol></svg>',
        }
    )
    # Unminified once, since the minifier escapes `</script>` by itself.
    host("build", {"root": folder, "base": base, "build": {"minify": base != "./"}})

    with shown(host, folder / "dist" / "index.html") as view:
        assert view.audit() == []
        assert host("evaluate", "window.text") == HARD_TEXT
        public = [] if base == "./" else [44]
        assert host("evaluate", IMAGE_WIDTHS) == [41, 41, 42, 43, *public, 45]
        assert host("evaluate", ICON_WIDTH) == 7


def test_inlined_code_means_what_it_did(host, project):
    code = f"""
    const script = 2;
    window.seen = [
      {json.dumps(HARD_TEXT)}, `{HARD_TEXT}`, /<!--|<script>/u.test("<" + "script>"), 1<script ,
      p.id, getComputedStyle(p, "::after").content,
    ];"""
    folder = project(
        {
            "index.html": '<script defer src="a.js"></script><link rel="stylesheet" href="a.css">'
            '<body><p id="p"></p><svg><use href="/icons.svg#box"/></svg></body>',
            "a.js": code,
            "a.css": 'p::after { content: "</style>" }',
            "icons.svg": '<?xml version="1.0"?><svg><rect id="box" width="7" height="7"/></svg>',
        }
    )

    with shown(host, folder / "index.html"):
        assert host("evaluate", "seen") == [HARD_TEXT, HARD_TEXT, True, True, "p", '"</style>"']
        assert host("evaluate", ICON_WIDTH) == 7


def test_the_audit_names_what_the_browser_blocks_and_its_remedies_work(host, project):
    with origin() as (api, api_paths), origin() as (cdn, cdn_paths):
        folder = project(
            {
                "index.html": '<script type="module" src="/main.js"></script>',
                "main.js": f"""
                    const API = "{api}";
                    const outcome = (promise) => promise.then(() => "ok", () => "failed");
                    const image = Object.assign(new Image(), {{ src: "{cdn}/a.png" }});
                    window.load = (id) => Promise.all([
                      outcome(fetch(`${{API}}/orders/${{id}}`)),
                      outcome(import("./lazy.js")),
                      image.decode().catch(() => "settled"),
                    ]);
                    window.api = () => API;""",
                "lazy.js": "window.lazy = true;",
            }
        )
        page = folder / "dist" / "index.html"

        host("build", {"root": folder})
        with shown(host, page) as view:
            assert host("evaluate", "load(7)") == ["failed", "failed", "settled"]
            chunk, *origins = view.audit()
        assert (api_paths, cdn_paths) == ([], [])
        assert "codeSplitting = false" in chunk.message

        host(
            "build",
            {"root": folder, "build": {"rolldownOptions": {"output": {"codeSplitting": False}}}},
        )
        with shown(host, page, **{item.argument: [item.target] for item in origins}) as view:
            assert view.audit() == []
            assert host("evaluate", "load(7)") == ["ok", "ok", "settled"]
        assert (api_paths, cdn_paths) == (["/orders/7"], ["/a.png"])


def test_a_page_whose_script_cannot_run_says_so_in_the_frame(host, project):
    page = '<script type="module" src="/{}.js"></script>'
    folder = project(
        {
            "a.html": page.format("a"),
            "b.html": page.format("b"),
            "a.js": 'import { next } from "./shared.js"; window.a = next;',
            "b.js": 'import { next } from "./shared.js"; window.b = next;',
            "shared.js": "let count = 0; export const next = () => ++count;",
        }
    )
    pages = {"input": [folder / "a.html", folder / "b.html"]}
    host("build", {"root": folder, "build": {"rolldownOptions": pages}})

    with shown(host, folder / "dist" / "a.html"):
        assert "is a separate chunk" in host("waitFor", "[role=alert]")
