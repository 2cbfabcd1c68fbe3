"""The HTTP listener with keep-alive, beside unary Allow on the gRPC listener."""

import math
from pathlib import Path

from rig import BOTH_LIMITS, CLIENTS, HTTP, Rig, Row, Server, at_most

SCRIPT = Path(__file__).parents[1] / "http_load.lua"
IN_FLIGHT = 256


def http_cost(rig: Rig, server: Server, route: str, connections: int) -> float:
    """The server's CPU microseconds for each request, with one at a time on each connection."""

    def load() -> float:
        shape = ["-t1", f"-c{connections}", f"-d{math.ceil(rig.seconds)}s", "-s", str(SCRIPT)]
        printed = rig.run("wrk", *shape, f"http://{server.http_address}", "--", route, str(CLIENTS))
        answered, failed = map(int, printed.split()[-2:])
        if failed > 0:
            raise RuntimeError(f"errors under load: {printed}")
        return answered

    return server.micros_per_decision(load)


def run(rig: Rig) -> list[Row]:
    def unary(connections: int, in_flight: int) -> float:
        shape = ["--connections", str(connections), "--in-flight", str(in_flight)]
        return rig.cost(server, "--mode", "unary", *shape)

    with rig.sluiced(*BOTH_LIMITS, *HTTP) as server:
        rig.fill(server)
        cost = rig.medians(
            {
                "unary": lambda: unary(8, IN_FLIGHT // 8),
                "gate": lambda: http_cost(rig, server, "gate", IN_FLIGHT),
                "json": lambda: http_cost(rig, server, "json", IN_FLIGHT),
                "lone unary": lambda: unary(1, 1),
                "lone gate": lambda: http_cost(rig, server, "gate", 1),
            }
        )
    return [
        at_most(f"HTTP gate, {IN_FLIGHT} in flight", cost["gate"], "unary Allow", cost["unary"], 1),
        at_most(
            "HTTP gate, one at a time", cost["lone gate"], "unary Allow", cost["lone unary"], 1
        ),
        at_most(
            f"POST /v1/allow, {IN_FLIGHT} in flight", cost["json"], "the gate", cost["gate"], 1.3
        ),
    ]
