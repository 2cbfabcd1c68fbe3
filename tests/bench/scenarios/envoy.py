"""Envoy's ShouldRateLimit, with two descriptors, beside Allow, on the HTTP listener."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from calls import ALLOW, NAME, should_rate_limit
from rig import BOTH_LIMITS, HTTP, Rig, Row, at_most

SHAPE = (8, 32)
RULE_COUNTS = (10, 10_000)


def write_rules(rig: Rig, routes: int) -> Path:
    """One rule for every address, and one for each route."""
    limit = "rate_limit: {unit: day, requests_per_unit: 1000000000}"
    lines = ["domain: web", "descriptors:", f"- {{key: remote_address, {limit}}}"]
    lines += [f"- {{key: route, value: route-{i}, {limit}}}" for i in range(routes)]
    folder = rig.new_directory()
    (folder / "web.yaml").write_text("\n".join(lines))
    return folder


def run(rig: Rig) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        plain = stack.enter_context(rig.sluiced(*BOTH_LIMITS, *HTTP))
        sides: dict[str, Callable[[], float]] = {
            "Allow": functools.partial(rig.call_cost, plain.http, ALLOW, SHAPE)
        }
        call = should_rate_limit(("remote_address", NAME), ("route", "route-7"))
        for rules in RULE_COUNTS:
            server = stack.enter_context(
                rig.sluiced("--envoy-config", str(write_rules(rig, rules - 1)), *HTTP)
            )
            what = f"ShouldRateLimit, two descriptors, {rules:,} rules"
            sides[what] = functools.partial(rig.call_cost, server.http, call, SHAPE)
        for warm_up in sides.values():
            warm_up()
        us = rig.medians(sides)
    allow = us.pop("Allow")
    for what, micros in us.items():
        yield at_most(what, micros, "Allow", allow, 1.5)
