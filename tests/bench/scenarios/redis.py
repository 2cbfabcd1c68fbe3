"""The Redis store, on one server and on a cluster. Redis has the server's core to itself."""

import contextlib
import dataclasses
import functools
import re
import time
from collections.abc import Iterator, Sequence

from rig import BOTH_LIMITS, CLIENTS, Rig, Row, Server, free_port
from scenarios.grpc import LONE, redis_sides

PER_CLIENT = BOTH_LIMITS[:4]
# With one message in flight, a script call holds that message and no more.
ONE_OF_32 = ("--mode", "stream", "--batch", "32", *LONE)
FOUR_OF_256 = ("--mode", "stream", "--batch", "256", "--connections", "1", "--in-flight", "4")


@dataclasses.dataclass(frozen=True)
class Deployment:
    """A sluiced and the Redis nodes that it keeps its state in."""

    rig: Rig
    sluiced: Server
    nodes: Sequence[Server]

    def statistic(self, pattern: str) -> int:
        """The sum over the nodes of the number that follows `pattern` in INFO."""
        reports = [self.rig.run("redis-cli", "-p", node.port, "INFO", "ALL") for node in self.nodes]
        return sum(int(n) for report in reports for n in re.findall(pattern + r"(\d+)", report))

    def fill(self) -> float:
        """Loads it until Redis knows most of the clients. Returns Redis's bytes for each."""
        before = self.statistic("used_memory:")
        while (keys := self.statistic("db0:keys=")) < 0.9 * CLIENTS:
            self.rig.load(self.sluiced, *FOUR_OF_256)
        return (self.statistic("used_memory:") - before) / keys

    def redis_cost(self, *flags: str) -> float:
        """The CPU microseconds of all the nodes for each decision."""
        before = sum(node.cpu_seconds() for node in self.nodes)
        figures = self.rig.load(self.sluiced, *flags)
        if figures["refused"] > 0:
            raise RuntimeError("the server refused a request")
        spent = sum(node.cpu_seconds() for node in self.nodes) - before
        return spent * 1e6 / figures["decisions"]

    def round_trips(self, *flags: str) -> float:
        """How often Redis writes a reply for each decision."""
        before = self.statistic("total_writes_processed:")
        decisions = self.rig.load(self.sluiced, *flags)["decisions"]
        return (self.statistic("total_writes_processed:") - before) / decisions


def start_cluster(rig: Rig, stack: contextlib.ExitStack) -> list[Server]:
    nodes = [
        stack.enter_context(
            rig.redis("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
        )
        for _ in range(3)
    ]
    rig.run("redis-cli", "--cluster-yes", "--cluster", "create", *(n.address for n in nodes))
    deadline = time.monotonic() + 30
    for node in nodes:
        while "cluster_state:ok" not in rig.run("redis-cli", "-p", node.port, "CLUSTER", "INFO"):
            if time.monotonic() > deadline:
                raise RuntimeError("the cluster did not form")
            time.sleep(0.1)
    return nodes


def run(rig: Rig) -> Iterator[Row]:
    beside_the_load = dataclasses.replace(rig, server_core=rig.load_core)
    with contextlib.ExitStack() as stack:

        def deploy(nodes: Sequence[Server], limits: Sequence[str]) -> Deployment:
            store = f"redis://{nodes[0].address}"
            server = beside_the_load.sluiced(*limits, "--store-timeout", "10s", store=store)
            return Deployment(rig, stack.enter_context(server), nodes)

        single = deploy([stack.enter_context(rig.redis())], BOTH_LIMITS)
        spread = deploy(start_cluster(rig, stack), PER_CLIENT)
        one_slot = deploy(start_cluster(rig, stack), BOTH_LIMITS)
        peer = redis_sides(rig, stack.enter_context(rig.redis()))
        client_bytes, cluster_bytes, _ = single.fill(), spread.fill(), one_slot.fill()
        lone = ("--mode", "unary", *LONE)
        got = rig.medians(
            {
                "peer": peer["redis"],
                "32": functools.partial(single.redis_cost, *ONE_OF_32),
                "256": functools.partial(single.redis_cost, *FOUR_OF_256),
                "sluiced": functools.partial(rig.cost, single.sluiced, *FOUR_OF_256),
                "peer lone": peer["redis lone"],
                "lone": functools.partial(single.redis_cost, *lone),
                "trips": functools.partial(single.round_trips, *lone),
                "spread 32": functools.partial(spread.redis_cost, *ONE_OF_32),
                "spread 256": functools.partial(spread.redis_cost, *FOUR_OF_256),
                "spread sluiced": functools.partial(rig.cost, spread.sluiced, *FOUR_OF_256),
                "slot": lambda: rig.load(one_slot.sluiced, *FOUR_OF_256)["decisions_per_second"],
            }
        )

    def redis_cpu(what: str, side: str) -> Row:
        against = f"{got['peer'] / got[side]:.1f}x less than a script call each"
        return Row(f"Redis's CPU, {what}", f"{got[side]:.3g} µs", f"{against} ({got['peer']:.3g} µs)")

    met = 3 * got["32"] <= got["peer"]
    yield dataclasses.replace(redis_cpu("32 a message", "32"), target="3x less", met=met)
    yield redis_cpu("4 x 256 in flight", "256")
    against = f"{got['lone'] / got['peer lone']:.2f}x a lone script call ({got['peer lone']:.3g} µs)"
    yield Row("Redis's CPU, a lone request", f"{got['lone']:.3g} µs", against)
    trips = got["trips"]
    yield Row("Round trips to Redis, a lone request", f"{trips:.2f}", "", "1", round(trips, 1) == 1)
    yield redis_cpu("cluster, per client, 32 a message", "spread 32")
    yield redis_cpu("cluster, per client, 4 x 256", "spread 256")
    yield Row("One slot, both limits, decisions a second", f"{got['slot']:,.0f}")
    yield Row(
        "sluiced's CPU, 4 x 256, one Redis / cluster",
        f"{got['sluiced']:.3g} / {got['spread sluiced']:.3g} µs",
    )
    yield Row(
        "Redis's memory a client, one Redis / cluster",
        f"{client_bytes:.0f} / {cluster_bytes:.0f} bytes",
    )
