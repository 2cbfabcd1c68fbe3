"""Envoy's ShouldRateLimit, with two descriptors, beside unary Allow with both of its limits."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import BOTH_LIMITS, Rig, Row, Server, at_most

CLIENTS = 100_000
RULE_COUNTS = (10, 10_000)


def write_rules(rig: Rig, routes: int) -> Path:
    """One rule for every address, and one for each route."""
    limit = "rate_limit: {unit: day, requests_per_unit: 1000000000}"
    lines = ["domain: web", "descriptors:", f"- {{key: remote_address, {limit}}}"]
    lines += [f"- {{key: route, value: route-{i}, {limit}}}" for i in range(routes)]
    folder = rig.new_directory()
    (folder / "web.yaml").write_text("\n".join(lines))
    return folder


def cost(rig: Rig, server: Server, routes: int) -> float:
    arguments = [rig.bin_dir / "envoy_load", server.address, rig.seconds, CLIENTS, routes]
    return server.micros_per_decision(lambda: float(rig.run(*map(str, arguments))))


def run(rig: Rig) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        plain = stack.enter_context(rig.sluiced(*BOTH_LIMITS))
        sides: dict[str, Callable[[], float]] = {"Allow": functools.partial(cost, rig, plain, 0)}
        for rules in RULE_COUNTS:
            folder = write_rules(rig, rules - 1)
            server = stack.enter_context(rig.sluiced("--envoy-config", str(folder)))
            what = f"ShouldRateLimit, two descriptors, {rules:,} rules"
            sides[what] = functools.partial(cost, rig, server, rules - 1)
        for warm_up in sides.values():
            warm_up()
        us = rig.medians(sides)
    allow = us.pop("Allow")
    for what, micros in us.items():
        yield at_most(what, micros, "unary Allow", allow, 1.25)
