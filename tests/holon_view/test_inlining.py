import pytest

from holon.view import app_view

pytestmark = pytest.mark.anyio

PNG = "data:image/png;base64,UE5H"
FILES = {"a.png": "PNG", "assets/b c.png": "PNG", "a.js": "go()", "a.css": "p{}"}


@pytest.mark.parametrize(
    ("page", "inlined"),
    [
        ("\ufeff<p>é", "<p>é"),
        (
            '<script type="module" crossorigin integrity="x" src="./a.js?v=1"></script>',
            '<script type="module">go()</script>',
        ),
        ("\r\n<SCRIPT\r\nSRC=/a.js></SCRIPT >\r\n", "\r\n<script>go()</script>\r\n"),
        ('<script defer src="a.js"></script><p></body>', "<p><script>go()</script></body>"),
        ('<link rel="stylesheet" media="print" href="a.css">', '<style media="print">p{}</style>'),
        ('<link rel="modulepreload" href="a.js"><link rel="icon" href="/no.ico"><p>', "<p>"),
        ("<img alt='\"&lt;' src='assets/b%20c.png'>", f'<img alt="&quot;&lt;" src="{PNG}">'),
        (f'<img srcset="a.png, {PNG} 2x,/a.png 3x">', f'<img srcset="{PNG}, {PNG} 2x,{PNG} 3x">'),
        ('<video poster="a.png"></video>', f'<video poster="{PNG}"></video>'),
        ('<svg><image href="a.png"/></svg>', f'<svg><image href="{PNG}"/></svg>'),
        ("<p style=\"background:url('a.png')\">", f'<p style="background:url({PNG})">'),
        ("<style>p{background:url( a.png )}</style>", f"<style>p{{background:url({PNG})}}</style>"),
        (
            '<style>p{a:image-set("a.png" type("image/png"),url(a.png) 2x)}</style>',
            f'<style>p{{a:image-set(url({PNG}) type("image/png"),url({PNG}) 2x)}}</style>',
        ),
        ("<script>i.src='a.png'</script>", f"<script>i.src='{PNG}'</script>"),
        (
            "<script>a=`/a.png`,b='url(/a.png)'</script>",
            f"<script>a=`{PNG}`,b='url({PNG})'</script>",
        ),
    ],
)
async def test_local_files_are_inlined(build, page, inlined):
    view = build(page, FILES)
    assert (await view.read(), view.audit()) == (inlined, [])


@pytest.mark.parametrize(
    "page",
    [
        '<!-- <script src="a.js"></script> -->',
        '<textarea><img src="a.png"></textarea><title><img src="a.png"></title>',
        '<noscript><img src="https://cdn.test/a.png"></noscript>',
        '<a href="a.png">a.png</a><P  CLASS=x>&nbsp;&copy',
        '<script type="application/json">{"file": "/a.png"}</script>',
        '<script>link.download = "a.png"; cdn + "/a.png"; x = {"./a.png": 1}; "/no.png"</script>',
        '<style>/* url(a.png) */ p{content:"url(a.png)";fill:url(#a)}</style>',
        "<style>@namespace url(http://www.w3.org/1999/xhtml);</style>",
        '<img src=""><img src="data:image/gif;base64,AA"><iframe src="about:blank"></iframe>',
    ],
)
async def test_what_is_only_text_stays_byte_for_byte(build, page):
    view = build(page, FILES)
    assert (await view.read(), view.audit()) == (page, [])


async def test_stylesheets_import_from_their_own_folder_under_their_conditions(build):
    view = build(
        '<link rel="stylesheet" href="css/a.css">',
        {
            "css/a.css": '@import "more/b.css" layer(x) supports(a:b) print;'
            '@import url("https://fonts.test/css?w=400;700");a{}',
            "css/more/b.css": '@import "../a.css";b{background:url(../b\\ c.png)}',
            "css/b c.png": "PNG",
        },
        resource_domains=["https://fonts.test"],
    )
    assert await view.read() == (
        '<style>@import url("https://fonts.test/css?w=400;700");'
        f"@media print{{@supports (a:b){{@layer x{{b{{background:url({PNG})}}}}}}}}a{{}}</style>"
    )


async def test_a_bundle_cannot_end_its_element(build):
    view = build('<script src="a.js"></script>', {"a.js": '"</ScRiPt><!--<Script>\\1\0"'})
    assert await view.read() == '<script>"<\\/ScRiPt><!--<\\u0053cript>\\1\\x00"</script>'


@pytest.mark.parametrize(
    "page",
    [
        '<script src="../private.png"></script>',
        '<script src="/../private.png"></script>',
        '<script src="%2e%2e/private.png"></script>',
        '<link rel="stylesheet" href="..\\private.png">',
        '<img src="../dist-private/a.png">',
        "<style>@import '../private.png';</style>",
        "<style>p{background:url(../private.png)}</style>",
        '<svg><use href="../private.png#a"/></svg>',
    ],
)
async def test_nothing_outside_the_build_folder_is_inlined(build, page):
    view = build(page, {"../private.png": "PNG", "../dist-private/a.png": "PNG"})
    [problem] = view.audit()
    assert "outside the build folder" in problem.message
    assert (await view.read()).startswith(page)


async def test_neither_a_link_nor_a_full_path_leads_out_of_the_build_folder(build, tmp_path):
    private = tmp_path / "private.png"
    page = f'<img src="link.png"><img src="{private.as_posix()}"><script>"/link.png"</script>'
    view = build(page, {"../private.png": "PNG"})
    try:
        (tmp_path / "dist" / "link.png").symlink_to(private)
    except OSError:
        pytest.skip("symbolic links cannot be made")
    assert await view.read() == page


async def test_root_names_the_build_folder_of_a_nested_page(build, tmp_path):
    build("<p>", {**FILES, "cart/index.html": '<img src="../a.png"><img src="/a.png">'})
    view = app_view("ui://a", "A", tmp_path / "dist/cart/index.html", root=tmp_path / "dist")
    assert await view.read() == f'<img src="{PNG}">' * 2


async def test_the_notice_about_a_missing_script_keeps_its_name_as_text(build):
    page = await build('<script src="&lt;b>.js"></script>').read()
    assert "cannot start" in page and "<li>&lt;b&gt;.js " in page and "build folder" in page


NAMED = dict.fromkeys(
    [
        *("img/logo.png", "img/team-portrait.png", "img/scan-20240131.png"),
        *("assets/a-Bd3k_9aX.png", "assets/a-qwhzkpmd.png"),
    ],
    "PNG",
)


@pytest.mark.parametrize(
    "code",
    [
        'JSON.stringify({path: "img/logo.png"})',
        'JSON.stringify({a:1,"path":"/img/logo.png"})',
        "send({path:`/img/team-portrait.png`})",
        "send({path:`/img/scan-20240131.png`})",
        'const path = "./img/logo.png"',
        'if (path === "/img/logo.png") go()',
        'if ("/img/logo.png" == path) go()',
        'p.textContent = "/img/logo.png"',
        'JSON.stringify({src: "img/logo.png"})',
        'app.callServerTool({name:pick(1),arguments:{paths:["/img/logo.png"]}})',
        'console.log("/img/logo.png")',
        'path.endsWith("/img/logo.png")',
    ],
)
async def test_a_string_that_merely_names_a_file_is_kept_and_reported(build, code):
    view = build(f"<script>{code}</script>", NAMED)
    [problem] = view.audit()
    assert await view.read() == f"<script>{code}</script>"
    assert f"ignore=['{problem.target}']" in problem.message
    assert build(f"<script>{code}</script>", NAMED, ignore=[problem.target]).audit() == []


@pytest.mark.parametrize(
    ("code", "url"),
    [
        ("icons={home:`%s`}", "/assets/a-Bd3k_9aX.png"),
        ('var logo_default = "%s"', "./assets/a-Bd3k_9aX.png"),
        ('cups=[{name:"Cup",imageUrl:"%s"}]', "/img/logo.png"),
        ('new URL("%s", import.meta.url)', "img/logo.png"),
        ('jsx("img",{alt:"",src:"%s"})', "img/logo.png"),
        ('jsx("img",{src:dark?other:"%s"})', "/img/logo.png"),
        (r'p.innerHTML="<img src=\"%s\">"', "img/logo.png"),
        ("""p.style.background='url("%s")'""", "img/logo.png"),
        ('i.setAttribute("src", "%s")', "img/logo.png"),
        ('icons={home:"%s"}', "/assets/a-qwhzkpmd.png"),
        ('JSON.stringify({a:"%s"})', "/assets/a-Bd3k_9aX.png"),
        ('console.log(a),i.src="%s"', "img/logo.png"),
        ('console.log(a, () => i.src="%s")', "img/logo.png"),
    ],
)
async def test_what_a_bundler_emitted_or_a_script_loads_is_inlined(build, code, url):
    view = build(f"<script>{code % url}</script>", NAMED)
    assert (await view.read(), view.audit()) == (f"<script>{code % PNG}</script>", [])


WOFF2 = "url(data:font/woff2;base64,V09GMg==)"


@pytest.mark.parametrize(
    ("sources", "inlined", "missing"),
    [
        ("url(a.woff2)", WOFF2, []),
        (
            'url(a.ttf) format("truetype"),url("a.woff2?v=1") format("woff2"),url(gone.woff)',
            f'local(""),{WOFF2} format("woff2"),local("")',
            [],
        ),
        ("url(gone.ttf),url(gone.woff2)", 'local(""),url(gone.woff2)', ["gone.woff2"]),
    ],
)
async def test_with_data_the_best_file_of_a_font_is_inlined(build, sources, inlined, missing):
    page, files = "<style>@font-face{src:%s}</style>", {"a.woff2": "WOF2", "a.ttf": "TTF"}
    view = build(page % sources, files, resource_domains=["data:"])
    assert await view.read() == page % inlined
    assert [problem.target for problem in view.audit()] == missing
