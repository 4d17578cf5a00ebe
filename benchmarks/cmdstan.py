"""Compiles and runs Stan programs with conda-forge's CmdStan."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from os import sched_getaffinity
from pathlib import Path
from time import perf_counter

from harness import HERE, measure


@dataclass(frozen=True)
class CmdStan:
    prefix: Path
    cache: Path
    sources: Path = HERE / "nuts" / "stan"

    def version(self) -> str:
        [record] = self.prefix.glob("conda-meta/cmdstan-[0-9]*.json")
        return f"CmdStan {json.loads(record.read_text())['version']}"

    def compile(self, name: str) -> tuple[Path, float]:
        """The executable, and the CPU seconds that compiling it took, now or earlier."""
        source = (self.sources / f"{name}.stan").read_text()
        folder = self.cache / sha256((self.version() + source).encode()).hexdigest()[:12]
        program, record = folder / name, folder / "compile_seconds"
        if not record.exists():
            folder.mkdir(parents=True, exist_ok=True)
            program.with_suffix(".stan").write_text(source)
            make = ["make", "-C", self.prefix / "bin" / "cmdstan", "STANCFLAGS=--O1", program]
            done = measure("micromamba", "run", "-p", self.prefix, *make, timeout=3600)
            record.write_text(str(done.cpu_seconds))
        return program, float(record.read_text())

    def sample(self, name: str, data: Path, draws: int, seed: int) -> tuple[Path, float]:
        """One chain's CSV file, beside the data, and its CPU seconds of warm-up plus sampling."""
        output = data.with_name(f"{name}-{seed}.csv")
        done = measure(
            *(self.compile(name)[0], "sample", f"num_samples={draws}", "random", f"seed={seed}"),
            *("data", f"file={data}", "output", f"file={output}", "refresh=0"),
            timeout=3600,
        )
        # Stan's own clock leaves out reading the data, but counts time lost to other processes.
        [seconds] = re.findall(r"# +(\S+) seconds \(Total\)", output.read_text())
        return output, min(float(seconds), done.cpu_seconds)

    def four_chains(self, name: str, data: Path) -> float:
        """The seconds for Stan's default run, on every core."""
        started = perf_counter()
        with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
            list(pool.map(lambda seed: self.sample(name, data, 1000, seed), range(1, 5)))
        return perf_counter() - started
