import base64

import nbformat
from nbclient import NotebookClient


def test_a_notebook_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    cells = [
        "%load_ext ppl\np = 0.25",
        "%%ppl -i p --seed 1\nvar coin = Infer(() => flip(p))\ndisplay(`p is ${p}`)",
        "%%ppl -o coin\nviz(coin)",
        "%%ppl\n\nnope",
        "%%ppl --reset\ntypeof coin",
        "round(coin.prob(True), 6)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    NotebookClient(notebook, timeout=120, allow_errors=True).execute()
    [], [printed], [chart], [error], [value], [exported] = (c.outputs for c in notebook.cells)
    assert printed.text == "p is 0.25\n"
    assert base64.b64decode(chart.data["image/png"]).startswith(b"\x89PNG")
    assert error.traceback[0] == "<program>:2:1: nope is not defined"
    assert value.data["text/plain"] == "'undefined'"
    assert exported.data["text/plain"] == "0.25"
