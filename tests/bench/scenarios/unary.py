"""Unary calls on both listeners, with the default store, beside Redis with Lua and other peers."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from calls import ALLOW
from peers import PEERS
from redis_script import RedisScript
from rig import BOTH_LIMITS, HTTP, Rig, Row, Server, at_most

# Connections and calls on each, and how many times less CPU than a peer's a call should take.
SHAPES: dict[tuple[int, int], dict[str, float]] = {
    (8, 32): {"Redis with Lua": 5, "throttlecrab": 3},
    (64, 4): {"Redis with Lua": 3, "throttlecrab": 2},
    (256, 1): {"Redis with Lua": 1.5, "throttlecrab": 1.5},
}


def overload(rig: Rig, server: Server, connections: int) -> Row:
    """Offers twice what the server can decide. A call that finds no stream free is lost."""
    shape = (connections, 1_000_000)
    full = rig.medians({"answered": lambda: rig.answered(server, ALLOW, (connections, 256))})
    capacity = full["answered"]
    flags = ["--rate", str(2 * capacity / rig.seconds), "--deadline-ms", "20"]
    over = rig.medians({"answered": lambda: rig.call(server, ALLOW, shape, *flags)["answered"]})
    timely = over["answered"]
    return Row(
        f"Offered twice its capacity on {connections} connections, answered within 20 ms",
        f"{timely / rig.seconds / 1e3:.0f}K a second",
        f"{timely / capacity:.0%} of its capacity",
        "at least 70%",
        timely >= 0.7 * capacity,
    )


def run(rig: Rig) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(rig.sluiced(*BOTH_LIMITS, *HTTP))
        redis = RedisScript(rig, stack.enter_context(rig.redis()))
        peers = {name: PEERS[name](rig, path, stack) for name, path in rig.peers.items()}
        rig.fill(server)
        for peer in peers.values():  # Their first calls make room for clients, as ours did.
            for _ in range(3):
                peer.cost(rig, (8, 32))
        for shape, targets in SHAPES.items():
            sides: dict[str, Callable[[], float]] = {
                "ours": functools.partial(rig.call_cost, server.http, ALLOW, shape),
                "the gRPC listener": functools.partial(rig.call_cost, server, ALLOW, shape),
                "Redis with Lua": functools.partial(redis.cost, shape, 80_000),
            }
            sides |= {
                name: functools.partial(peer.cost, rig, shape) for name, peer in peers.items()
            }
            us = rig.medians(sides)
            ours = us.pop("ours")
            for name, theirs in us.items():
                times = targets.get(name)
                yield Row(
                    f"Allow on the HTTP listener, {shape[0]} x {shape[1]}",
                    f"{ours:.3g} µs",
                    f"{theirs / ours:.1f}x less than {name} ({theirs:.3g} µs)",
                    f"{times:g}x less" if times else "",
                    ours * times <= theirs if times else None,
                )

        lone = ("--mode", "unary", "--in-flight", "1")
        many = ("--mode", "unary", "--connections", "8")
        us = rig.medians(
            {
                "latency": lambda: rig.load(server.http, *lone)["p50_us"],
                "gRPC latency": lambda: rig.load(server, *lone)["p50_us"],
                "real": lambda: rig.cost(server.http, *many),
                "gRPC real": lambda: rig.cost(server, *many),
            }
        )
        other = "the gRPC listener"
        yield at_most("Median latency of a lone call", us["latency"], other, us["gRPC latency"], 1)
        against = f"{us['real'] / us['gRPC real']:.2f}x {other} ({us['gRPC real']:.3g} µs)"
        yield Row("Allow from gRPC's C++ client, 8 x 32", f"{us['real']:.3g} µs", against)
        for connections in (8, 64):
            yield overload(rig, server.http, connections)
