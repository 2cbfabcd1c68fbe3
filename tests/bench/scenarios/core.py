"""The library alone, by Google Benchmark."""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from rig import Rig, Row, at_most

SIZES = {10_000: "10K", 1_000_000: "1M", 10_000_000: "10M"}
ALGORITHMS = ["uneven_bucket", "sliding_window", "fixed_window", "exponential"]


def medians(rig: Rig, pattern: str) -> dict[str, Any]:
    """The median entry of each benchmark, by the first three parts of its name."""
    output = rig.scratch / "core.json"
    command = [str(rig.bin_dir / "core_benchmark"), f"--benchmark_filter={pattern}"]
    command += [f"--benchmark_repetitions={max(2, rig.rounds)}", f"--benchmark_out={output}"]
    command += [f"--benchmark_min_time={rig.seconds / 5}", "--benchmark_display_aggregates_only"]
    subprocess.run(command, check=True, stdout=sys.stderr)
    entries = json.loads(output.read_text())["benchmarks"]
    if failed := [entry["name"] for entry in entries if entry.get("error_occurred")]:
        raise RuntimeError(f"benchmarks failed: {failed}")
    chosen = [entry for entry in entries if entry.get("aggregate_name") == "median"]
    return {"/".join(entry["run_name"].split("/")[:3]): entry for entry in chosen}


def run(rig: Rig) -> Iterator[Row]:
    ns = {name: entry["real_time"] for name, entry in medians(rig, "-growth|Reload").items()}

    def compare(what: str, ours: str, peer: str, theirs: str, ratio: float) -> Row:
        return at_most(what, ns[ours], peer, ns[theirs], ratio, "ns")

    bare = "a bare map"
    yield compare(
        "sluice::RateLimiter, 10K clients",
        "embedded_class/single/10000",
        bare,
        "bare_map/single/10000",
        5,
    )
    yield compare(
        "Core, one at a time, 10K", "both_limits/single/10000", bare, "bare_map/single/10000", 5
    )
    for size in (1_000_000, 10_000_000):
        yield Row(
            f"Core, one at a time, {SIZES[size]}", f"{ns[f'both_limits/single/{size}']:.3g} ns"
        )
        yield compare(
            f"Core, batched, {SIZES[size]}",
            f"both_limits/batched/{size}",
            bare,
            f"bare_map/single/{size}",
            1,
        )
    one, two = ns["both_limits/batched/1000000"], ns["both_limits/two_threads/1000000"]
    yield Row(
        "Core, batched, 1M, two threads", f"{two:.3g} ns", f"{one / two:.2f}x the rate of one"
    )

    for size in (10_000, 10_000_000):
        bucket = f"token_bucket/accepted/{size}"
        for name in ["token_bucket", *ALGORITHMS]:
            accepted, refused = ns[f"{name}/accepted/{size}"], ns[f"{name}/refused/{size}"]
            worst = max(accepted, refused) / ns[bucket]
            figure = f"{accepted:.3g} / {refused:.3g} ns"
            what = f"{name}, accepted / refused, {SIZES[size]}"
            if name == "token_bucket":
                yield Row(what, figure)
            else:
                yield Row(what, figure, f"{worst:.2f}x the token bucket", "at most 3x", worst <= 3)
    for name, share in {"tenth": "a tenth of", "all": "all"}.items():
        what = f"100,000 overrides, {share} callers listed"
        yield compare(what, f"overrides/{name}/100000", "none", "no_overrides/batched/100000", 1.5)

    (growth,) = medians(rig, "growth").values()
    for phase in ("growing", "sweeping"):
        stall = growth[f"{phase}_ms"]
        yield Row(
            f"Longest decision while {phase} 10M", f"{stall:.2f} ms", "", "at most 5 ms", stall <= 5
        )
    yield Row("Longest decision while reloading 10M", f"{growth['reloading_ms']:.2f} ms")
    given_back = growth["given_back"]
    yield Row(
        "Memory given back after 10M leave",
        f"{given_back:.1%}",
        "",
        "at least 90%",
        given_back >= 0.9,
    )
