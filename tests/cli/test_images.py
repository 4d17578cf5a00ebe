import base64
from html.parser import HTMLParser
from pathlib import Path

CHART = "viz(Infer(() => flip(0.3)))"
PNG = b"\x89PNG"


def test_plots_take_the_place_of_text_charts(ppl, write):
    write("a.ppl", f"{CHART}; display('between'); {CHART}")
    done = ppl("a.ppl", "--plots", "new/folder")
    images = sorted(Path("new/folder").iterdir())
    assert done.out == "between\n"
    assert done.err.splitlines() == [f"wrote {image}" for image in images]
    assert [image.read_bytes()[:4] for image in images] == [PNG, PNG]


def test_scripts_of_one_name_keep_their_own_plots(ppl, write):
    for script in ["one/a.ppl", "two/a.ppl", "two/../one/a.ppl"]:
        write(script, CHART)
        ppl(script, "--plots", "out", "--plot-format", "svg")
    assert [b"<svg" in image.read_bytes() for image in Path("out").iterdir()] == [True, True]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_a_report_is_self_contained_and_keeps_text_as_text(ppl, write):
    write("<b>.ppl", f"// a <i>remark</i>\ndisplay('<' + 'script>é'); {CHART}; nope")
    done = ppl("<b>.ppl", "--report", "pages/a.html", "--seed", "42")
    page = Page("pages/a.html")
    assert (done.status, done.out[:10]) == (1, "<script>é\n")
    assert not page.tags & {"script", "b", "i"}
    for words in ["<script>é", "a <i>remark</i>", "nope is not defined", "seed 42"]:
        assert words in page.text
    [image] = page.links
    assert base64.b64decode(image.removeprefix("data:image/png;base64,")).startswith(PNG)


def test_a_place_that_cannot_be_written_is_found_before_the_run(ppl, write):
    write("a.ppl", "display('ran')")
    for option in ["--plots", "--report"]:
        done = ppl("a.ppl", option, "a.ppl/x.html")
        assert (done.status, done.out) == (1, "")
        assert done.err.startswith("ppl: a.ppl")
