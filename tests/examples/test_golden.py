from pathlib import Path

import pytest

from ppl.cli import command
from ppl.cli.programs import find_programs

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAMS = [Path(path) for path in find_programs([str(EXAMPLES)])]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_example_matches_its_golden_file(program):
    assert command(["test", str(program)]) == 0


def test_every_golden_file_has_its_example():
    assert PROGRAMS
    assert set(EXAMPLES.rglob("*.out")) == {program.with_suffix(".out") for program in PROGRAMS}
