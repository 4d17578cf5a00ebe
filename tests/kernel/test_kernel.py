"""The kernel as Jupyter starts it."""

import base64

import pytest
from jupyter_client.manager import start_new_kernel

from ppl.cli import command


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    (home / "rows.csv").write_text("name,x\n<b>,1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(home))
        patch.setenv("IPYTHONDIR", str(home))
        assert command(["kernel", "install"]) == 0
        manager, client = start_new_kernel(120, kernel_name="ppl", cwd=home)
        yield manager, client
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture
def run(kernel):
    def run(code, watch=lambda kind, content: None):
        """Each output's kind and content."""
        outputs = []

        def keep(message):
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append((message["msg_type"], message["content"]))
                watch(*outputs[-1])

        kernel[1].execute_interactive(code, output_hook=keep, timeout=120, stop_on_error=False)
        return outputs

    return run


def test_text_charts_and_values_come_in_order(run):
    run("var coin = Infer(() => flip(0.25))")
    outputs = run("#| echo: false\ndisplay('before'); viz(coin); console.warn('after'); 1 + 1")
    kinds, (before, chart, after, value) = zip(*outputs, strict=True)
    assert kinds == ("stream", "display_data", "stream", "execute_result")
    assert (before["text"], after["name"]) == ("before\n", "stderr")
    assert base64.b64decode(chart["data"]["image/png"]).startswith(b"\x89PNG")
    assert value["data"] == {"text/plain": "2"}


@pytest.mark.parametrize(
    ("code", "cell"),
    [
        ("readCSV('rows.csv')", "<td>&lt;b&gt;</td>"),
        ("summary(Infer(() => ({'<i>': flip(0.25)})))", "<td>&lt;i&gt;</td><td>0.25</td>"),
        ("viz.table(Infer(() => flip(0.25)))", "<td>0.75</td>"),
    ],
)
def test_tables(run, code, cell):
    [(_, output)] = run(code)
    assert cell in output["data"]["text/html"]


def test_an_error_names_its_line_and_keeps_definitions(run):
    [(kind, error)] = run(":seed 1\nvar kept = 1\nnope")
    assert kind == "error"
    assert error["traceback"][0].endswith(">:3:1: nope is not defined")
    assert run("kept")[0][1]["data"]["text/plain"] == "1"
    assert (
        run(":seed 1\nuniform(0, 1)")[0][1]["data"] == run(":seed 1\nuniform(0, 1)")[0][1]["data"]
    )


def test_completion_and_help(kernel, run):
    client = kernel[1]
    run("var school = {pupils: 3}")
    reply = client.complete("'😀' + school.pu + 1", 15, reply=True)["content"]
    assert (reply["matches"], reply["cursor_start"]) == (["pupils"], 13)
    assert "beta(a, b)" in client.inspect("beta(1, ", reply=True)["content"]["data"]["text/plain"]
    assert not client.inspect("nope", reply=True)["content"]["found"]
    assert run("?beta") == run("beta?")
    assert "beta(a, b)" in run("?beta")[0][1]["text"]


def test_a_long_inference_shows_progress_and_can_be_interrupted(kernel, run):
    def interrupt(kind, content):
        if kind == "display_data":
            kernel[0].interrupt_kernel()

    model = "() => { var x = gaussian(0, 1); factor(-x * x); return x }"
    code = f"var before = 1; Infer({{method: 'MCMC', samples: 1e6, lag: 1e5}}, {model})"
    (_, bar), *_, (_, cleared), (_, error) = run(code, interrupt)
    assert bar["data"]["text/plain"].endswith(("left", "so far"))
    assert (cleared["data"], cleared["transient"]) == ({}, bar["transient"])
    assert error["ename"] == "KeyboardInterrupt"
    assert run("before")[0][1]["data"]["text/plain"] == "1"
