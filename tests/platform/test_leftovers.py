"""A run that fails or is ended leaves no file and no process behind."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from ppl.disk_cache import cached


@pytest.mark.parametrize("problem", [OSError, KeyboardInterrupt])
def test_a_failed_write_to_the_cache_leaves_no_draft(tmp_path, monkeypatch, problem):
    def fail(*_):
        raise problem

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(os, "replace", fail)
    try:
        assert cached("table", b"recipe", lambda: b"product") == b"product"
    except KeyboardInterrupt:
        assert problem is KeyboardInterrupt
    assert list((tmp_path / "ppl").iterdir()) == []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(holds):
    deadline = time.monotonic() + 100
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workers_end_with_a_terminated_run(tmp_path):
    (script := tmp_path / "slow.ppl").write_text("""
        var fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
        parallelMap(i => { writeJSON(i + '.json', i); return fib(90); }, [1, 2]);
    """)
    children = []
    with subprocess.Popen([sys.executable, "-m", "ppl", "run", script, "--jobs", "2"]) as run:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.json"))) == 2)
            children = psutil.Process(run.pid).children(recursive=True)
            assert len(children) >= 2
            run.terminate()
            wait_until(lambda: not any(map(is_alive, children)))
        finally:
            for process in [run, *filter(is_alive, children)]:
                process.kill()
