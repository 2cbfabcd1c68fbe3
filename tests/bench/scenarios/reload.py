"""What large configurations, and changing them, cost a real server."""

import dataclasses
import functools
import signal
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import HTTP, Rig, Row, Server, at_most, one_limit
from scenarios.core import medians
from scenarios.envoy import write_rules

LONE_CALLS = ("--mode", "unary", "--in-flight", "1")


def bucket(version: int) -> str:
    return f"algorithm: token_bucket, burst: 100000, refill_every: {60 + version}s"


def many_policies(version: int) -> str:
    names = ["default", *(f"p{i}" for i in range(99_999))]
    return "policies:\n" + "".join(
        f" {n}: {{limits: {{a: {{{bucket(version)}}}}}}}\n" for n in names
    )


def many_overrides(version: int) -> str:
    """A thousand overrides of a thousand clients each, whose rates all change."""
    lines = ["policies:", " default:", f"  limits: {{a: {{{bucket(0)}}}}}", "  overrides:"]
    for plan in range(1000):
        clients = ",".join(f"c{plan * 1000 + i}" for i in range(1000))
        lines += [f"  - clients: [{clients}]", f"    limits: {{a: {{{bucket(version + plan)}}}}}"]
    return "\n".join(lines)


def reloads(server: Server) -> int:
    with urllib.request.urlopen(f"http://{server.http_address}/metrics") as page:
        lines = page.read().decode().splitlines()
    return sum(int(line.split()[-1]) for line in lines if line.startswith("sluice_reloads_total"))


def reload(server: Server, config: Path, text: str) -> None:
    """Returns once the new text is in force."""
    before = reloads(server)
    config.with_suffix(".new").write_text(text)
    config.with_suffix(".new").rename(config)
    server.process.send_signal(signal.SIGHUP)
    while reloads(server) == before:
        time.sleep(0.01)


def longest_call_millis(rig: Rig, policies: Callable[[int], str], edits: int) -> float:
    """Of calls made one after another, on the core that also reads and applies the new file."""
    config = rig.new_directory() / "policies.yaml"
    config.write_text(policies(0))
    config.with_suffix(".new").write_text(policies(1))
    started = time.monotonic()
    with rig.sluiced("--config", str(config)) as server:
        calling = dataclasses.replace(rig, seconds=3 + 4 * (time.monotonic() - started))
        edit = threading.Timer(0.5, config.with_suffix(".new").rename, [config])
        if edits > 0:
            edit.start()
        longest = calling.load(server, *LONE_CALLS)["max_us"]
        if int(rig.status(server)["reloads"]) != edits:
            raise RuntimeError("the reload outlasted the calls")
        return longest / 1000


def restart_seconds(rig: Rig, reload_count: int) -> float:
    """With two million clients, after a kill."""
    config, store = rig.policy_file(bucket(3600)), str(rig.new_directory())
    with rig.sluiced("--config", str(config), *HTTP, store=store) as server:
        rig.fill(server, 2_000_000)
        for version in range(reload_count):
            reload(server, config, one_limit(bucket(3601 + version)))
        clients = rig.tracked(server)
    start = time.monotonic()
    with rig.sluiced("--config", str(config), store=store) as server:
        seconds = time.monotonic() - start
        if rig.tracked(server) != clients:
            raise RuntimeError("the restart lost clients")
        return seconds


def run(rig: Rig) -> Iterator[Row]:
    decisions = {name.split("/")[1]: entry for name, entry in medians(rig, "Reload").items()}
    for what, policies in {
        "100,000 policies": many_policies,
        "1M overrides": many_overrides,
    }.items():
        longest = decisions[what.split()[1]]["longest_ms"]
        yield Row(
            f"Longest decision while {what} reload",
            f"{longest:.2f} ms",
            "",
            "at most 5 ms",
            longest <= 5,
        )
        calls = functools.partial(longest_call_millis, rig, policies)
        ms = rig.medians(
            {"reload": functools.partial(calls, 1), "quiet": functools.partial(calls, 0)}
        )
        yield Row(
            "The same over gRPC, on one core",
            f"{ms['reload']:.2f} ms",
            f"{ms['quiet']:.2f} ms with no reload",
        )

    with rig.sluiced("--envoy-config", str(write_rules(rig, 99_999))) as server:
        time.sleep(2)
        mib = server.resident_bytes() / 2**20
    yield Row("Memory with 100,000 Envoy rules", f"{mib:.0f} MiB", "", "at most 150", mib <= 150)

    s = rig.medians(
        {"none": lambda: restart_seconds(rig, 0), "100": lambda: restart_seconds(rig, 100)}
    )
    yield at_most(
        "Restart with 2M clients after 100 reloads", s["100"], "none", s["none"], 1.2, "s"
    )
