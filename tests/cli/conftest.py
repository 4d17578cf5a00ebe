from types import SimpleNamespace

import pytest

from ppl.cli import command


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the working folder, which is a fresh one."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def ppl(write, capsys):
    """Runs a command line in this process."""

    def ppl(*arguments):
        status = command(list(arguments))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return ppl
