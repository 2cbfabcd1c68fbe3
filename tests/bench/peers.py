"""How to run each peer on loopback at its simplest job: one limit for each client, in which every
request is accepted. Their defaults reach beyond loopback, so every address is set."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from calls import NAME, Call, field, should_rate_limit
from rig import BURST, CLIENTS, Rig, Server, free_port

HOST = "127.0.0.1"
ROOM = 4 * CLIENTS  # For their caches.
DAY = 86_400


@dataclass(frozen=True)
class Peer:
    """Its server, the Redis that it may have, and its call."""

    processes: list[Server]
    call: Call

    def cost(self, rig: Rig, shape: tuple[int, int]) -> float:
        """The CPU microseconds of all its processes for each call."""
        before = sum(process.cpu_seconds() for process in self.processes)
        answered = rig.answered(self.processes[0], self.call, shape)
        return (sum(process.cpu_seconds() for process in self.processes) - before) * 1e6 / answered


def with_environment(program: str, **variables: object) -> list[str]:
    return ["env", *(f"{name}={value}" for name, value in variables.items()), program]


def throttlecrab(rig: Rig, program: str, stack: contextlib.ExitStack) -> Peer:
    port = free_port()
    command = [program, "--grpc", "--grpc-host", HOST, "--grpc-port", str(port)]
    command += ["--store-capacity", str(ROOM), "--log-level", "error"]
    message = field(1, NAME) + field(2, BURST) + field(3, 1) + field(4, 60) + field(5, 1)
    call = Call("/throttlecrab.RateLimiter/Throttle", message, field(1, 1) + field(2, BURST))
    return Peer([stack.enter_context(rig.serve_port(command, port))], call)


def limitador(rig: Rig, program: str, stack: contextlib.ExitStack) -> Peer:
    port, limits = free_port(), rig.new_directory() / "limits.yaml"
    limit = f"namespace: web, max_value: {BURST}, seconds: {DAY}, conditions: []"
    limits.write_text(f"""- {{{limit}, variables: ["descriptors[0]['user']"]}}\n""")
    command = [program, "--rls-ip", HOST, "--rls-port", str(port), "--http-ip", HOST]
    command += ["--http-port", str(free_port()), str(limits), "memory", "--cache", str(ROOM)]
    return Peer(
        [stack.enter_context(rig.serve_port(command, port))], should_rate_limit(("user", NAME))
    )


def gubernator(rig: Rig, program: str, stack: contextlib.ExitStack) -> Peer:
    port, gossip = free_port(), f"{HOST}:{free_port()}"
    command = with_environment(
        program,
        GUBER_GRPC_ADDRESS=f"{HOST}:{port}",
        GUBER_ADVERTISE_ADDRESS=f"{HOST}:{port}",
        GUBER_HTTP_ADDRESS=f"{HOST}:{free_port()}",
        GUBER_MEMBERLIST_ADDRESS=gossip,
        GUBER_MEMBERLIST_BIND_ADDRESS=gossip,
        GUBER_MEMBERLIST_KNOWN_NODES=gossip,
        GUBER_CACHE_SIZE=ROOM,
        GUBER_LOG_LEVEL="error",
        OTEL_TRACES_EXPORTER="none",
    )
    request = (
        field(1, "web") + field(2, NAME) + field(3, 1) + field(4, BURST) + field(5, DAY * 1000)
    )
    # Some remains only while the client is under its limit.
    call = Call("/pb.gubernator.V1/GetRateLimits", field(1, request), field(2, BURST) + b"\x18")
    return Peer([stack.enter_context(rig.serve_port(command, port))], call)


def ratelimit(rig: Rig, program: str, stack: contextlib.ExitStack) -> Peer:
    port, root, redis = free_port(), rig.new_directory(), stack.enter_context(rig.redis())
    (root / "web/config").mkdir(parents=True)
    rule = f"{{key: user, rate_limit: {{unit: day, requests_per_unit: {BURST}}}}}"
    (root / "web/config/web.yaml").write_text(f"domain: web\ndescriptors: [{rule}]\n")
    command = with_environment(
        program,
        HOST=HOST,
        PORT=free_port(),
        DEBUG_HOST=HOST,
        DEBUG_PORT=free_port(),
        GRPC_HOST=HOST,
        GRPC_PORT=port,
        USE_STATSD="false",
        DISABLE_STATS="true",
        LOG_LEVEL="error",
        RUNTIME_ROOT=root,
        RUNTIME_SUBDIRECTORY="web",
        RUNTIME_WATCH_ROOT="false",
        REDIS_SOCKET_TYPE="tcp",
        REDIS_URL=redis.address,
        REDIS_PIPELINE_WINDOW="150us",
    )
    return Peer(
        [stack.enter_context(rig.serve_port(command, port)), redis],
        should_rate_limit(("user", NAME)),
    )


PEERS: dict[str, Callable[[Rig, str, contextlib.ExitStack], Peer]] = {
    "throttlecrab": throttlecrab,
    "limitador": limitador,
    "gubernator": gubernator,
    "ratelimit": ratelimit,
}
