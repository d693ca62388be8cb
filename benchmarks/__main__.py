"""Run the benchmarks and print Markdown:  python -m benchmarks [SUITE]... [--seed N] [--scale X]"""

import argparse
import compileall
import secrets
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import ROOT, Bench

VERDICTS = {True: "met", False: "**missed**", None: ""}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suites", nargs="*", default=suites.IN_ORDER)
    parser.add_argument("--seed", type=int, default=1000 + secrets.randbelow(9000))
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    if not set(arguments.suites) <= set(suites.IN_ORDER):
        parser.error(f"the suites are {', '.join(suites.IN_ORDER)}")
    print(f"Seed {arguments.seed}, scale {arguments.scale:g}\n")
    print("| Suite | What | geroscore | Peer | Target | |\n|---|---|---|---|---|---|")
    # Users' installs have their bytecode, and so do the peers'.
    for package in ("geroscore", "service", "training", "models_store", "scoring"):
        compileall.compile_dir(ROOT / package, quiet=1)
    failed = []
    for name in arguments.suites:
        try:
            _print_suite(name, arguments.seed, arguments.scale)
        except Exception:  # one suite's failure must not cost the others' figures
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"These suites failed: {', '.join(failed)}")


def _print_suite(name: str, seed: int, scale: float) -> None:
    # Not the system's temporary folder, which may be in memory and would flatter every commit.
    (scratch := ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        bench = Bench(Path(folder), seed, scale)
        for figure in import_module(f"{suites.__name__}.{name}").run(bench):
            cells = name, figure.what, figure.ours, figure.peer, figure.target
            print(f"| {' | '.join(cells)} | {VERDICTS[figure.met]} |", flush=True)


main()
