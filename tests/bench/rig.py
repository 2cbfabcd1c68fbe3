"""Starts servers on one core and load on another, and measures them side by side."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calls import Call

# Both limits, wide enough to accept every request and slow enough to keep every client's state.
BURST, REFILL_SECONDS, GLOBAL_LIMIT, WINDOW_SECONDS = 1_000_000, 60, 1_000_000_000, 1
BOTH_LIMITS = (
    *("--burst", str(BURST), "--refill-every", str(REFILL_SECONDS)),
    *("--global-limit", str(GLOBAL_LIMIT), "--window", str(WINDOW_SECONDS)),
)
CLIENTS = 1_000_000
STREAM = ("--mode", "stream", "--batch", "256")
HTTP = ("--http-listen", "127.0.0.1:0")


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where there is no target."""

    what: str
    figure: str
    against: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Server:
    """A running server. `http_address` is empty unless it has an HTTP listener."""

    process: "subprocess.Popen[str]"
    address: str
    http_address: str = ""

    @property
    def port(self) -> str:
        return self.address.rpartition(":")[2]

    @property
    def http(self) -> "Server":
        """The same server, at its HTTP listener."""
        return Server(self.process, self.http_address, self.http_address)

    def cpu_seconds(self) -> float:
        """The user and system time of all its threads, from the kernel's clock for the process."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def micros_per_decision(self, load: Callable[[], float]) -> float:
        """Its CPU time for each of the decisions that `load` makes and returns the number of."""
        before = self.cpu_seconds()
        decisions = load()
        return (self.cpu_seconds() - before) * 1e6 / decisions


@dataclass(frozen=True)
class Rig:
    bin_dir: Path
    scratch: Path
    redis_server: str
    rounds: int
    seconds: float
    server_core: int
    load_core: int
    peers: Mapping[str, str]  # The path of each program that was given, by its name.

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @contextlib.contextmanager
    def spawn(
        self, command: Sequence[str], core: int | None, output: int = subprocess.PIPE
    ) -> Iterator["subprocess.Popen[str]"]:
        """Runs a command, on one core or else on all, until the block ends."""
        pinned = [] if core is None else ["taskset", "-c", str(core)]
        with subprocess.Popen([*pinned, *command], stdout=output, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextlib.contextmanager
    def serve(self, command: Sequence[str], core: int | None) -> Iterator[Server]:
        """Starts a server that prints a ready line as sluiced does."""
        with self.spawn(command, core) as process:
            words = process.stdout.readline().split() if process.stdout else []
            if not words:
                raise RuntimeError(f"{command[0]} did not start")
            yield Server(process, words[3], words[5].partition("//")[2] if words[5:] else "")

    def sluiced(self, *flags: str, store: str = "") -> contextlib.AbstractContextManager[Server]:
        """A server with the default store, in a new directory, unless `store` names another."""
        command = [
            str(self.bin_dir / "sluiced"),
            "--listen",
            "127.0.0.1:0",
            "--log-level",
            "warning",
        ]
        command += ["--store", store or str(self.new_directory()), *flags]
        return self.serve(command, self.server_core)

    @contextlib.contextmanager
    def serve_port(self, command: Sequence[str], port: int) -> Iterator[Server]:
        """Starts a server that is ready once it listens on `port`."""
        with self.spawn(command, self.server_core, subprocess.DEVNULL) as process:
            deadline = time.monotonic() + 10
            while not accepts_connections(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.02)
            yield Server(process, f"127.0.0.1:{port}")

    def redis(self, *flags: str) -> contextlib.AbstractContextManager[Server]:
        """A Redis server that keeps nothing on disk."""
        port = free_port()
        command = [self.redis_server, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        command += ["--dir", str(self.new_directory()), "--logfile", "log", *flags]
        return self.serve_port(command, port)

    def run(self, *command: str) -> str:
        """Runs a command on the load's core, and returns what it prints."""
        pinned = ["taskset", "-c", str(self.load_core), *command]
        return subprocess.run(
            pinned, check=True, stdout=subprocess.PIPE, text=True, timeout=600
        ).stdout

    def load(self, server: Server, *flags: str, clients: int = CLIENTS) -> dict[str, float]:
        """Runs `sluice bench`, and returns its figures. Any error is fatal."""
        command = [str(self.bin_dir / "sluice"), "bench", "--server", server.address, "--json"]
        command += ["--duration", f"{self.seconds:.3f}s", "--clients", str(clients), *flags]
        figures: dict[str, float] = json.loads(self.run(*command))
        if figures["errors"] > 0:
            raise RuntimeError(f"errors under load: {figures}")
        return figures

    def cost(self, server: Server, *flags: str, clients: int = CLIENTS) -> float:
        """The server's CPU microseconds for each decision under `sluice bench`."""
        return server.micros_per_decision(
            lambda: self.load(server, *flags, clients=clients)["decisions"]
        )

    def call(
        self, server: Server, call: Call, shape: tuple[int, int], *flags: str
    ) -> dict[str, int]:
        """Runs unary_load with so many connections and calls on each, and returns its counts."""
        command = [str(self.bin_dir / "unary_load"), "--port", server.port, "--path", call.path]
        command += ["--message", call.message.hex(), "--expected", call.accepted.hex()]
        command += ["--connections", str(shape[0]), "--in-flight", str(shape[1])]
        counts: dict[str, int] = json.loads(
            self.run(*command, "--seconds", str(self.seconds), *flags)
        )
        return counts

    def answered(self, server: Server, call: Call, shape: tuple[int, int], *flags: str) -> int:
        """How many calls were accepted. Any other outcome is fatal."""
        counts = self.call(server, call, shape, *flags)
        if counts["failed"] > 0 or counts["answered"] == 0:
            raise RuntimeError(f"errors under load: {counts}")
        return counts["answered"]

    def call_cost(self, server: Server, call: Call, shape: tuple[int, int]) -> float:
        return server.micros_per_decision(lambda: self.answered(server, call, shape))

    def status(self, server: Server) -> Any:
        sluice = str(self.bin_dir / "sluice")
        return json.loads(self.run(sluice, "status", "--server", server.address, "--json"))

    def tracked(self, server: Server) -> int:
        """How many clients the server has counters for."""
        return int(self.status(server)["store"]["clients"])

    def policy_file(self, limit: str) -> Path:
        """A file whose default policy has one limit, with these settings."""
        path = self.new_directory() / "policies.yaml"
        path.write_text(one_limit(limit))
        return path

    def fill(self, server: Server, clients: int = CLIENTS) -> None:
        """Loads a server until it knows nearly all of the clients."""
        while self.tracked(server) < 0.99 * clients:
            self.load(server, *STREAM, clients=clients)

    def medians(self, sides: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        """Measures each side in turn, round after round, so that drift falls on all alike."""
        samples: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(self.rounds):
            for name, measure in sides.items():
                samples[name].append(measure())
                print(f"  {name}: {samples[name][-1]:.3f}", file=sys.stderr)
        return {name: statistics.median(values) for name, values in samples.items()}


def one_limit(settings: str) -> str:
    return f"policies: {{default: {{limits: {{client: {{{settings}}}}}}}}}\n"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def at_most(
    what: str, ours: float, peer: str, theirs: float, ratio: float, unit: str = "µs"
) -> Row:
    """A row whose target is that our figure is at most `ratio` times the peer's."""
    against = f"{ours / theirs:.2f}x {peer} ({theirs:.3g} {unit})"
    return Row(what, f"{ours:.3g} {unit}", against, f"at most {ratio:g}x", ours <= ratio * theirs)
