"""One-off names at a hundred times what the memory cap holds, beside the same load with no cap."""

import dataclasses
import functools
from collections.abc import Iterator

from rig import STREAM, Rig, Row

CAP, FLOOD_SECONDS = "4MiB", 10
# More than a run gets through, so none repeats.
NAMES = 1_000_000_000
ALGORITHMS = ("token_bucket", "sliding_window", "fixed_window", "exponential")


def rate(rig: Rig, algorithm: str, is_capped: bool) -> float:
    """Decisions a second. The run below the cap is short, so that its size does not slow it."""
    config = rig.policy_file(f"algorithm: {algorithm}, limit: 10, window: 1d")
    timed = dataclasses.replace(rig, seconds=FLOOD_SECONDS) if is_capped else rig
    with rig.sluiced(
        "--config", str(config), "--max-memory", CAP if is_capped else "4GiB"
    ) as server:
        figures = timed.load(server, *STREAM, clients=NAMES)
        if figures["refused"] > 0:
            raise RuntimeError("a newcomer was refused")
        if is_capped and figures["decisions"] < 100 * rig.tracked(server):
            raise RuntimeError("the flood was too slow to reach a hundred times the cap")
        return figures["decisions_per_second"]


def run(rig: Rig) -> Iterator[Row]:
    for name in ALGORITHMS:
        timed = functools.partial(rate, rig, name)
        rates = rig.medians(
            {"flood": functools.partial(timed, True), "below": functools.partial(timed, False)}
        )
        kept = rates["flood"] / rates["below"]
        yield Row(
            f"Flood, {name}, decisions a second",
            f"{rates['flood'] / 1e6:.3g}M",
            f"{kept:.0%} of the same below the cap ({rates['below'] / 1e6:.3g}M)",
            "at least 50%",
            kept >= 0.5,
        )
