import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent
from xml.etree import ElementTree

import matplotlib
import pytest
from helpers import Recorder, evaluate
from matplotlib.text import Text

from ppl.interpreter import Interpreter
from ppl.source import Source
from ppl.viz import render_image, render_text, sketch
from ppl.viz.image import figure_of

NASTY = "$\\frac$ <b>&\n\x1b[2J\u202e"
SPELT_OUT = "$\\frac$ <b>&\\n\\x1b[2J\\u202e"

# One of each kind of panel, with the user's text wherever it can go.
EVERY_KIND = [
    "viz([name, 'b'], {title: name})",
    "viz.line([{x: 1, y: 2, g: name}, {x: 2, y: 3, g: name}], {groupBy: 'g'})",
    "viz.scatter([name, 'b'], [1, 2])",
    "viz.heatMap([[name, 'a'], ['b', name]])",
    "viz.contour((x, y) => x * y, {xBounds: [0, 1], yBounds: [0, 1], yLabel: name})",
    "viz.box(_.fromPairs([[name, [1, 2, 3, 40]]]))",
    "viz.table([name])",
    "viz.hist(map(x => ({x, g: name}), [1.5, 2.5]), {facetBy: 'g'})",
]


def chart_of(program):
    console = Recorder()
    evaluate(program, console=console, name=NASTY)
    (chart,) = console.charts
    return chart


def sketch_of(program):
    interpreter = Interpreter(Recorder(), seed=1)
    dist = interpreter.execute(Source(program))
    with interpreter.active():
        return sketch(dist)


def test_bars_as_text():
    text = render_text(chart_of("viz.bar(['up', '日本', 'down'], [3, 1.5, -1], {title: 'Change'})"))
    assert text == dedent("""\
        Change

        x         y
        up     3.00            ██████████████████████████████
        日本   1.50            ███████████████
        down  -1.00  ██████████""")


def test_a_sketch_of_a_gaussian_is_exact_and_peaks_at_its_mean():
    *picture, _, numbers, summary = sketch_of("Gaussian({mu: 10, sigma: 2})").splitlines()
    assert summary == "mean 10.00, 95% between 6.08 and 13.92"
    assert picture[0].index("█") <= numbers.index("10") <= picture[0].rindex("█")


@pytest.mark.parametrize(
    ("program", "ending"),
    [
        ("Cauchy({location: 0, scale: 1})", "median 0.0, 95% between -12.7 and 12.7"),
        ("Exponential({a: 1})", "mean 1.00, 95% between 0.03 and 3.69"),
        ("Poisson({mu: 100})", "mean 100.0, 95% between 81 and 120"),
        ("Binomial({n: 1e6, p: 0.5})", "mean 500000, 95% between 499020 and 500980"),
        ("Infer(() => 'v' + randomInteger(500))", "488 values, with 97.6% of the probability"),
    ],
)
def test_a_sketch_is_small_and_ends_with_its_summary(program, ending):
    text = sketch_of(program)
    assert text.endswith(ending)
    assert len(text.splitlines()) <= 15


@pytest.mark.parametrize("program", EVERY_KIND)
def test_the_users_text_stays_text(program):
    chart = chart_of(program)
    text = render_text(chart)
    assert SPELT_OUT[:8] in text
    assert text.replace("\n", "").isprintable()
    labels = [label for label in figure_of(chart).findobj(Text) if "$" in label.get_text()]
    assert labels
    assert not any(label.get_parse_math() for label in labels)
    ElementTree.fromstring(render_image(chart, "svg"))


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
def test_images_repeat_exactly_on_any_thread_and_change_no_settings(format, start):
    chart = chart_of("viz.scatter(_.range(1200), _.range(1200))")
    settings = dict.copy(matplotlib.rcParams)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(render_image, [chart] * 2, [format] * 2)
    assert first == second
    assert first.startswith(start)
    assert dict.copy(matplotlib.rcParams) == settings


def test_a_group_keeps_its_colour_in_a_facet_that_lacks_another():
    rows = "[['p', 'a'], ['p', 'b'], ['q', 'b']].map(([f, g]) => ({x: 1, y: 1, f, g}))"
    figure = figure_of(chart_of(f"viz.line({rows}, {{groupBy: 'g', facetBy: 'f'}})"))
    (a, b), (only_b,) = ([line.get_color() for line in axes.lines] for axes in figure.axes)
    assert a != b == only_b


def test_small_exact_charts_need_neither_numpy_nor_matplotlib():
    program = """
        var d = Infer({method: 'enumerate'}, function() {
          return {a: flip(), b: uniformDraw([0.5, 1.5]), c: randomInteger(3)};
        });
        viz(d); viz.table(d); viz.marginals(d); viz.hist(d); viz.bar(['a'], [1]);
        viz.line([1, 2], [3, 4]);
    """
    script = f"""if True:
        import sys
        from ppl.interpreter import Interpreter
        from ppl.source import Source
        Interpreter().execute(Source({program!r}))
        sys.exit('numpy' in sys.modules or 'matplotlib' in sys.modules)"""
    subprocess.run([sys.executable, "-X", "utf8", "-c", script], check=True, capture_output=True)
