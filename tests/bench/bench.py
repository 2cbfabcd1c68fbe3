"""Runs Sluice beside its peers, and prints one table.

Each module in scenarios/ has a function `run(rig)` that gives some of the rows.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from peers import PEERS
from rig import Rig, Row


def print_table(rows: list[Row]) -> None:
    verdicts = {None: "", True: ": met", False: ": MISSED"}
    lines = [["What", "Sluice", "Against", "Target"]]
    lines += [[row.what, row.figure, row.against, row.target + verdicts[row.met]] for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|")


def main() -> None:
    known = sorted(path.stem for path in Path(__file__).parent.glob("scenarios/[!_]*.py"))
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(known)} [all]")
    parser.add_argument("--bin-dir", type=Path, default=Path("build/bin"))
    parser.add_argument("--redis-server", default="redis-server", help="another build to time")
    parser.add_argument("--rounds", type=int, default=3, help="samples of each side [3]")
    parser.add_argument("--seconds", type=float, default=1.5, help="length of a sample [1.5]")
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help=f"a program that you have built, to time too: {', '.join(PEERS)}",
    )
    options = parser.parse_args()
    peers = {name: path for name, _, path in (peer.partition("=") for peer in options.peer)}
    for name, path in peers.items():
        if name not in PEERS or not os.access(path, os.X_OK):
            parser.error(f"--peer {name}={path}: give one of {', '.join(PEERS)}, and its program")
    if unknown := set(options.scenarios) - set(known):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("it needs two cores: one for the server, and one for the load")

    rows: list[Row] = []
    bin_dir = options.bin_dir.resolve()
    for name in options.scenarios or known:
        print(f"{name}:", file=sys.stderr)
        # Beside the build, since /tmp may be in memory, which would flatter the disk store.
        with tempfile.TemporaryDirectory(dir=bin_dir.parent) as scratch:
            rig = Rig(
                bin_dir,
                Path(scratch),
                options.redis_server,
                options.rounds,
                options.seconds,
                cores[0],
                cores[-1],
                peers,
            )
            rows += importlib.import_module(f"scenarios.{name}").run(rig)
    print_table(rows)


if __name__ == "__main__":
    main()
