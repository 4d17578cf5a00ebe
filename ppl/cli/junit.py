"""`--junit`: the results of `ppl test` in the XML that CI services read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ppl.runtime.printing import harmless

if TYPE_CHECKING:
    from ppl.cli.test import Result


def junit_page(results: Sequence[Result]) -> str:
    totals = {
        "name": "ppl",
        "tests": str(len(results)),
        "failures": str(sum(result.outcome == "failed" for result in results)),
        "errors": "0",
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    for result in results:
        name, seconds = _legal(result.path), f"{result.seconds:.3f}"
        case = SubElement(suite, "testcase", classname="ppl", name=name, file=name, time=seconds)
        if result.outcome == "failed":
            report = _legal(result.report)
            SubElement(case, "failure", message=report.partition("\n")[0]).text = report
        if result.warnings:
            SubElement(case, "system-err").text = _legal("\n".join(result.warnings))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _legal(text: str) -> str:
    """XML has no way to hold some characters."""
    return re.sub("[\ufffe\uffff]", "\ufffd", harmless(text))
