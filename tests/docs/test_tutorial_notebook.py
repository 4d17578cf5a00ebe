from pathlib import Path
from runpy import run_path

ROOT = Path(__file__).parents[2]


def test_the_notebook_is_current():
    made = run_path(str(ROOT / "docs/make_notebook.py"))["notebook"]()
    current = (ROOT / "examples/tutorial.ipynb").read_text("utf-8") == made + "\n"
    assert current, "run: python docs/make_notebook.py > examples/tutorial.ipynb"
    assert "Shift-Enter" in made
