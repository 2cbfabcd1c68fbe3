"""The Redis store, on one server and on a cluster. Redis has the server's core to itself."""

import codecs
import contextlib
import dataclasses
import functools
import random
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence

from calls import ALLOW, NAME, should_rate_limit
from peers import Peer, ratelimit
from redis_script import RedisScript
from rig import BOTH_LIMITS, BURST, CLIENTS, HTTP, Rig, Row, Server, at_most, free_port
from scenarios.grpc import LONE, redis_sides

PER_CLIENT = BOTH_LIMITS[:4]
# The same load as the peer gets: 8 connections with 32 requests under way on each.
EIGHT_OF_32 = ("--mode", "stream", "--batch", "32", "--connections", "8", "--in-flight", "1")
ONE_OF_32 = ("--mode", "stream", "--batch", "32", *LONE)
FOUR_OF_256 = ("--mode", "stream", "--batch", "256", "--connections", "1", "--in-flight", "4")
LONE_CALL = ("--mode", "unary", *LONE)
# The least that any script with a key for each client must do.
FLOOR_SCRIPT = b"""
redis.call('MGET', unpack(KEYS))
for i = 1, #KEYS do redis.call('SET', KEYS[i], '1', 'PX', '3600000') end
"""


@dataclasses.dataclass(frozen=True)
class Deployment:
    """A sluiced and the Redis nodes that it keeps its state in."""

    rig: Rig
    sluiced: Server
    nodes: Sequence[Server]

    def statistic(self, label: str) -> int:
        """The sum over the nodes of the number that follows `label` in INFO."""
        reports = [self.rig.run("redis-cli", "-p", node.port, "INFO", "ALL") for node in self.nodes]
        return sum(int(n) for report in reports for n in re.findall(label + r"(\d+)", report))

    def fill(self) -> float:
        """Loads it until Redis knows most of the clients. Returns Redis's bytes for each."""
        memory, keys = self.statistic("used_memory:"), self.statistic("db0:keys=")
        while (added := self.statistic("db0:keys=") - keys) < 0.75 * CLIENTS:
            self.rig.load(self.sluiced, *FOUR_OF_256)
        return (self.statistic("used_memory:") - memory) / added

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

    def ungathered(self) -> Callable[[], float]:
        """Overhears the script call of a lone request, and returns how to time it, pipelined."""
        with socket.create_connection(("127.0.0.1", int(self.nodes[0].port)), 10) as monitor:
            lines = monitor.makefile("rb")
            monitor.sendall(b"MONITOR\r\n")
            lines.readline()
            sluice = str(self.rig.bin_dir / "sluice")
            self.rig.run(sluice, "allow", "ana", "--server", self.sluiced.address)
            line = next(line for line in lines if b'"EVALSHA"' in line)
        command, sha, count, client, *rest = [
            codecs.decode(word, "unicode_escape").encode("latin-1")
            for word in re.findall(rb'"((?:[^"\\]|\\.)*)"', line)
        ]
        return lambda: piped_cost(
            self.rig, self.nodes[0], lambda: [command, sha, count, any_key(client[:-12]), *rest]
        )


def any_key(start: bytes) -> bytes:
    return b"%s%012d" % (start, random.randrange(CLIENTS))


def piped_cost(rig: Rig, redis: Server, make: Callable[[], list[bytes]], each: int = 1) -> float:
    """Redis's CPU microseconds a decision, under a pipeline of commands that make `each`."""
    commands = [make() for _ in range(int(100_000 * rig.seconds) // each)]
    text = b"".join(
        b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)
        for words in commands
    )

    def load() -> float:
        pipe = ["taskset", "-c", str(rig.load_core), "redis-cli", "-p", redis.port, "--pipe"]
        subprocess.run(pipe, input=text, check=True, stdout=subprocess.DEVNULL, timeout=600)
        return len(commands) * each

    return redis.micros_per_decision(load)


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


def deploy(
    rig: Rig, stack: contextlib.ExitStack, nodes: Sequence[Server], *flags: str
) -> Deployment:
    beside_the_load = dataclasses.replace(rig, server_core=rig.load_core)
    store = f"redis://{nodes[0].address}"
    server = beside_the_load.sluiced(*flags, *HTTP, "--store-timeout", "10s", store=store)
    return Deployment(rig, stack.enter_context(server), nodes)


def one_server(rig: Rig, stack: contextlib.ExitStack) -> list[Row]:
    ours = deploy(rig, stack, [stack.enter_context(rig.redis())], *BOTH_LIMITS)
    client_bytes = ours.fill()
    other = stack.enter_context(rig.redis())
    peer = redis_sides(RedisScript(rig, other))

    def floor() -> list[bytes]:
        return [b"EVAL", FLOOR_SCRIPT, b"32", *(any_key(b"c:") for _ in range(32))]

    us = rig.medians(
        {
            "gathered": lambda: ours.redis_cost(*EIGHT_OF_32),
            "ungathered": ours.ungathered(),
            "peer": peer["redis"],
            "unary": lambda: ours.nodes[0].micros_per_decision(
                lambda: rig.answered(ours.sluiced.http, ALLOW, (8, 32))
            ),
            "floor": lambda: piped_cost(rig, other, floor, each=32),
            "one message": lambda: ours.redis_cost(*ONE_OF_32),
            "lone": lambda: ours.redis_cost(*LONE_CALL),
            "lone peer": peer["redis lone"],
            "trips": lambda: ours.round_trips(*LONE_CALL),
        }
    )

    times = us["peer"] / us["gathered"]
    return [
        Row(
            "Redis's CPU, 8 messages of 32",
            f"{us['gathered']:.3g} µs",
            f"{times:.1f}x less than the peer's script ({us['peer']:.3g} µs)",
            "3x less",
            times >= 3,
        ),
        Row("Redis's CPU, a call for each request, pipelined", f"{us['ungathered']:.3g} µs"),
        Row("Redis's CPU, unary calls on the HTTP listener, 8 x 32", f"{us['unary']:.3g} µs"),
        Row(
            "Redis's CPU, 1 message of 32",
            f"{us['one message']:.3g} µs",
            f"reading and writing 32 keys, with no logic ({us['floor']:.3g} µs)",
        ),
        at_most(
            "Redis's CPU, a lone request", us["lone"], "the peer's script", us["lone peer"], 1.3
        ),
        Row("Round trips, a lone request", f"{us['trips']:.2f}", "", "1", us["trips"] < 1.05),
        Row("Redis's memory a client", f"{client_bytes:.0f} bytes"),
    ]


def cluster(rig: Rig, stack: contextlib.ExitStack) -> list[Row]:
    nodes = start_cluster(rig, stack)
    spread = deploy(rig, stack, nodes, *PER_CLIENT)
    one_slot = deploy(rig, stack, nodes, *BOTH_LIMITS, "--store-prefix", "both:")
    client_bytes = spread.fill()
    one_slot.fill()
    peer = redis_sides(RedisScript(rig, stack.enter_context(rig.redis())))
    got = rig.medians(
        {
            "32": lambda: spread.redis_cost(*EIGHT_OF_32),
            "256": lambda: spread.redis_cost(*FOUR_OF_256),
            "peer": peer["redis"],
            "sluiced": lambda: rig.cost(spread.sluiced, *EIGHT_OF_32),
            "slot": lambda: rig.load(one_slot.sluiced, *FOUR_OF_256)["decisions_per_second"],
        }
    )
    return [
        Row("Cluster's CPU, per-client policy, 8 messages of 32", f"{got['32']:.3g} µs"),
        at_most(
            "Cluster's CPU, per-client policy, 4 messages of 256",
            got["256"],
            "the peer's script",
            got["peer"],
            1,
        ),
        Row("sluiced's CPU, per-client policy, 8 messages of 32", f"{got['sluiced']:.3g} µs"),
        Row("One slot, both limits, decisions a second", f"{got['slot']:,.0f}"),
        Row("Cluster's memory a client", f"{client_bytes:.0f} bytes"),
    ]


def envoy(rig: Rig, stack: contextlib.ExitStack) -> list[Row]:
    """Envoy's call with one descriptor. Each server shares its core with its Redis."""
    redis, rules = stack.enter_context(rig.redis()), rig.new_directory()
    rule = f"{{key: user, rate_limit: {{unit: day, requests_per_unit: {BURST}}}}}"
    (rules / "web.yaml").write_text(f"domain: web\ndescriptors: [{rule}]\n")
    flags = ("--envoy-config", str(rules), *HTTP, "--store-timeout", "10s")
    server = stack.enter_context(rig.sluiced(*flags, store=f"redis://{redis.address}"))
    sides = {"ours": Peer([server.http, redis], should_rate_limit(("user", NAME)))}
    if "ratelimit" in rig.peers:
        sides["peer"] = ratelimit(rig, rig.peers["ratelimit"], stack)
    us = rig.medians(
        {name: functools.partial(side.cost, rig, (8, 32)) for name, side in sides.items()}
    )
    what, figure = "ShouldRateLimit, server and Redis together", f"{us['ours']:.3g} µs"
    if "peer" not in us:
        return [Row(what, figure)]
    times = us["peer"] / us["ours"]
    return [
        Row(
            what,
            figure,
            f"{times:.1f}x less than ratelimit ({us['peer']:.3g} µs)",
            "6x less",
            times >= 6,
        )
    ]


def run(rig: Rig) -> Iterator[Row]:
    for scenario in (one_server, cluster, envoy):
        with contextlib.ExitStack() as stack:
            yield from scenario(rig, stack)
