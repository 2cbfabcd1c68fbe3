"""The server over gRPC, with its default store and metrics, beside Redis and an empty handler."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator

from calls import ALLOW
from chart import bar_chart
from redis_script import RedisScript
from rig import BOTH_LIMITS, BURST, HTTP, STREAM, Rig, Row, at_most

UNARY = ("--connections", "8", "--in-flight", "32")
LONE = ("--connections", "1", "--in-flight", "1")
# What is sent, and how many times less CPU than Redis it should take.
BATCHED = {
    "Stream, 256 a message": (STREAM, 20),
    "Batch, 256 a message": (("--mode", "batch", "--batch", "256"), 20),
    "Stream, 32 a message": (("--mode", "stream", "--batch", "32"), 10),
    "Batch, 32 a message": (("--mode", "batch", "--batch", "32"), 10),
    "C++ client, 256 single calls in flight": (("--mode", "client", "--in-flight", "256"), 10),
}


def redis_sides(redis: RedisScript) -> dict[str, Callable[[], float]]:
    sides: dict[str, Callable[[], float]] = {
        "redis": lambda: redis.cost((8, 32), 120_000),
        "redis lone": lambda: redis.cost((1, 1), 20_000),
    }
    if "increx" in redis.cli("COMMAND", "INFO", "INCREX"):
        increx = ["INCREX", "n:__rand_int__", "UBOUND", str(BURST), "EX", "3600", "ENX"]
        sides["increx"] = lambda: redis.cost((8, 32), 1_000_000, increx)
    return sides


def draw(rig: Rig, us: dict[str, float]) -> None:
    """Leaves performance.svg beside the programs' folder."""
    ours = {what: 1e3 / us[what] for what in BATCHED} | {
        "Unary Allow, HTTP listener": 1e3 / us["http unary"],
        "Unary Allow, gRPC listener": 1e3 / us["unary"],
    }
    peers = {
        "Redis with Lua, pipelined": 1e3 / us["redis"],
        "An empty unary handler": 1e3 / us["null unary"],
    }
    chart = bar_chart("Thousands of decisions for each second of server CPU", ours, peers)
    (rig.bin_dir.parent / "performance.svg").write_text(chart)


def run(rig: Rig) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(rig.sluiced(*BOTH_LIMITS, *HTTP))
        memory = stack.enter_context(rig.sluiced(*BOTH_LIMITS, store="memory"))
        refusing = stack.enter_context(rig.sluiced("--burst", "1", "--refill-every", "1d", *HTTP))
        hot = stack.enter_context(
            rig.sluiced("--burst", "1000000000", "--refill-every", "1s", *BOTH_LIMITS[4:])
        )
        null = stack.enter_context(rig.serve([str(rig.bin_dir / "null_server")], rig.server_core))
        sides = redis_sides(RedisScript(rig, stack.enter_context(rig.redis())))
        for server in (disk, memory, refusing):
            rig.fill(server)
        if rig.load(disk, *STREAM)["refused"] > 0:
            raise RuntimeError("the server refused a request")

        for what, (flags, _) in BATCHED.items():
            sides[what] = functools.partial(rig.cost, disk, *flags)
        for mode in ("unary", "retry-after"):
            sides[mode] = functools.partial(rig.cost, disk, "--mode", mode, *UNARY)
            sides[f"null {mode}"] = functools.partial(rig.cost, null, "--mode", mode, *UNARY)
        sides["http unary"] = lambda: rig.call_cost(disk.http, ALLOW, (8, 32))
        sides["latency"] = lambda: rig.load(disk, "--mode", "blocking", *LONE)["p50_us"]
        sides["null latency"] = lambda: rig.load(null, "--mode", "unary", *LONE)["p50_us"]
        sides["lone"] = lambda: rig.cost(disk, "--mode", "unary", *LONE)
        # Long enough for snapshots to take their share.
        steady = dataclasses.replace(rig, seconds=6 * rig.seconds)
        sides["disk rate"] = lambda: steady.load(disk, *STREAM)["decisions_per_second"]
        sides["memory rate"] = lambda: steady.load(memory, *STREAM)["decisions_per_second"]
        sides["refusals"] = lambda: rig.cost(refusing, *STREAM)
        sides["hot"] = lambda: rig.cost(hot, *STREAM, clients=1)
        us = rig.medians(sides)

    draw(rig, us)
    for what, (_, times) in BATCHED.items():
        against = f"{us['redis'] / us[what]:.1f}x less than Redis with Lua ({us['redis']:.3g} µs)"
        yield Row(
            what, f"{us[what]:.3g} µs", against, f"{times}x less", us[what] * times <= us["redis"]
        )
    if "increx" in us:
        ours = us["Stream, 256 a message"]
        yield Row(
            "Stream, 256 a message",
            f"{ours:.3g} µs",
            f"{us['increx'] / ours:.1f}x less than INCREX ({us['increx']:.3g} µs)",
        )
    empty = "an empty handler"
    yield at_most("Unary Allow", us["unary"], empty, us["null unary"], 1.1)
    yield at_most("Unary RetryAfter", us["retry-after"], empty, us["null retry-after"], 1.1)
    yield at_most(
        "Latency of a lone call, C++ client", us["latency"], empty, us["null latency"], 1.1
    )
    yield Row(
        "Unary Allow, one at a time",
        f"{us['lone']:.3g} µs",
        f"{us['lone'] / us['redis lone']:.2f}x Redis with Lua ({us['redis lone']:.3g} µs)",
    )
    yield Row("Stream, 256, a flood of refusals", f"{us['refusals']:.3g} µs")
    yield Row("Stream, 256, one hot client", f"{us['hot']:.3g} µs")
    kept = us["disk rate"] / us["memory rate"]
    against = f"{kept:.0%} of --store memory ({us['memory rate'] / 1e6:.3g}M)"
    yield Row(
        "Stream, 256, decisions a second",
        f"{us['disk rate'] / 1e6:.3g}M",
        against,
        "at least 80%",
        kept >= 0.8,
    )
