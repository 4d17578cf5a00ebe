"""Holds expressions to what Node makes of them."""

import json
import shutil
import subprocess

import pytest
from helpers import evaluate

from ppl.runtime.printing import inspect

_SCRIPT = """
const shown = code => require('util').inspect((0, eval)(`(${code})`), {depth: null});
console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(shown)));
"""


def disagreements(expressions):
    """Each expression whose value prints differently, with our text and then Node's."""
    if shutil.which("node") is None:
        pytest.skip("Node is not installed")
    request = json.dumps(expressions)
    reply = subprocess.check_output(["node", "-e", _SCRIPT], input=request, encoding="utf-8")
    ours = [
        inspect(value)
        for start in range(0, len(expressions), 500)
        for value in evaluate("[" + ",\n".join(expressions[start : start + 500]) + "]")
    ]
    rows = zip(expressions, ours, json.loads(reply), strict=True)
    return [(code, got, wanted) for code, got, wanted in rows if got != wanted]


def lines(text):
    return text.strip().splitlines()
