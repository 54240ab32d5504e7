"""Prints Tenrill beside TensorFlow as a Markdown table: compare.py TENRILL TENSORFLOW [PATTERN...].

Tenrill runs at its defaults, and TensorFlow at the fastest of four settings. Results must agree to be timed.
"""

import fnmatch
import hashlib
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from workloads import WORKLOADS, export

HERE = Path(__file__).resolve().parent
HOME = HERE.parent / "target/bench"
API_JOBS = ["build_graph", "import_graph"]
SETTINGS = [{"TF_ENABLE_ONEDNN_OPTS": onednn, **inline} for onednn in "01" for inline in ({}, {"RUN_INLINE": "1"})]
ROUNDS, SECONDS, TOLERANCE = 3, 1.0, 1e-3
# With oneDNN on AVX2, TensorFlow never finishes some networks.
PATIENCE = 30

Figures = dict[str, float]


def prepare(name: str) -> tuple[Path, list[str], int]:
    """The job's folder, arguments and multiply-adds. A model is exported once for each version of workloads.py."""
    folder = HOME / hashlib.sha256((HERE / "workloads.py").read_bytes()).hexdigest()[:8] / name
    folder.mkdir(parents=True, exist_ok=True)
    if name in API_JOBS:
        return folder, [name], 0
    facts = folder / "facts.json"
    if not facts.exists():
        facts.write_text(json.dumps(export(WORKLOADS[name], folder)))
    names, work = json.loads(facts.read_text())
    return folder, ["model", *names], work


def compare(name: str, ours: Path, theirs: Path) -> tuple[Figures, Figures]:
    folder, arguments, _ = prepare(name)

    def measure(library: Path, settings: dict[str, str], seconds: float = SECONDS) -> Figures:
        command = [str(HOME / "measure"), str(library), str(seconds), *arguments]
        env = os.environ | settings
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE)
        if done.returncode:
            sys.exit(f"{name} failed on {library}: {done.stderr}")
        return dict(json.loads(done.stdout))

    def trial(settings: dict[str, str]) -> float:
        try:
            return measure(theirs, settings, SECONDS / 2)["warm"]
        except subprocess.TimeoutExpired:
            return math.inf

    best = min(SETTINGS, key=trial)
    if name not in API_JOBS:
        measure(theirs, best, 0)
        expected = np.fromfile(folder / "output.bin", np.float32)
        measure(ours, {}, 0)
        error = np.abs(np.fromfile(folder / "output.bin", np.float32) - expected).max()
        if not error <= TOLERANCE * np.abs(expected).max():
            sys.exit(f"{name}: the results differ by {error}")
    rounds = [(measure(theirs, best), measure(ours, {})) for _ in range(ROUNDS)]
    reference, own = ({key: median(pair[side][key] for pair in rounds) for key in rounds[0][0]} for side in (0, 1))
    return reference, own


def main() -> None:
    ours, theirs, patterns = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:] or ["*"]
    HOME.mkdir(parents=True, exist_ok=True)
    build = ["cc", "-O2", "-Wall", "-Werror", f"-I{HERE.parent}/include", f"{HERE}/measure.c", "-ldl"]
    subprocess.run([*build, "-o", HOME / "measure"], check=True)
    names = [name for name in [*API_JOBS, *WORKLOADS] if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]
    for name in names:
        prepare(name)

    print("Each cell is TensorFlow / Tenrill.\n")
    print("| workload | warm run, ms | to first result, ms | peak memory, MB | GFLOP/s |\n|---|---|---|---|---|")
    groups: dict[str, list[float]] = {}
    for name in names:
        reference, own = compare(name, ours, theirs)
        cells = [
            f"{scale * reference[key]:.4g} / {scale * own[key]:.4g} = **{reference[key] / own[key]:.1f}x**"
            for key, scale in (("warm", 1e3), ("first", 1e3), ("megabytes", 1))
        ]
        rate = 2e-9 * prepare(name)[2] / own["warm"]
        print("|", " | ".join([name, *cells, f"{rate:.0f}" if rate else ""]), "|", flush=True)
        group = "graph calls" if name in API_JOBS else "large networks" if WORKLOADS[name].is_large else "small graphs"
        groups.setdefault(group, []).append(reference["warm"] / own["warm"])
    means = (f"{group} {geometric_mean(ratios):.1f}x" for group, ratios in groups.items())
    print(f"\nGeometric means of the warm runs: {', '.join(means)}.")


if __name__ == "__main__":
    main()
