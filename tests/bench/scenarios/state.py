"""What the clients' state costs a real server: resident memory, and the time to restart."""

import time
from collections.abc import Iterator

from rig import BOTH_LIMITS, STREAM, Rig, Row

MILLION = 1_000_000
# A limit, its bound in bytes a client, and the millions of clients at which it is weighed.
WEIGHED = {
    "Token bucket": ("algorithm: token_bucket, burst: 10000, refill_every: 1h", 31, (1, 2, 4, 10)),
    "Uneven bucket": ("algorithm: token_bucket, burst: 10000, limit: 7, window: 1d", 43, (1, 2, 4)),
    "Fixed window": ("algorithm: fixed_window, limit: 10000, window: 1d", 43, (1, 2, 4)),
    "Exponential": ("algorithm: exponential, limit: 10000, window: 1d", 43, (1, 2, 4)),
    "Sliding window of 1": ("algorithm: sliding_window, limit: 1, window: 1d", None, (1,)),
}


def weigh(rig: Rig, limit: str, millions: tuple[int, ...]) -> list[float]:
    """The growth in resident memory for each client, from a server that has served one."""
    with rig.sluiced("--config", str(rig.policy_file(limit)), store="memory") as server:
        rig.fill(server, 1)
        empty = server.resident_bytes()
        sizes = []
        for count in millions:
            rig.fill(server, count * MILLION)
            sizes.append((server.resident_bytes() - empty) / rig.tracked(server))
        return sizes


def restart_seconds(rig: Rig) -> float:
    """From starting to serving, with ten million clients, after a kill under load."""
    store = str(rig.new_directory())
    with rig.sluiced(*BOTH_LIMITS[:2], "--refill-every", "30m", store=store) as server:
        rig.fill(server, 10 * MILLION)
        rig.load(server, *STREAM, clients=10 * MILLION)
        clients = rig.tracked(server)
    start = time.monotonic()
    with rig.sluiced(*BOTH_LIMITS[:2], "--refill-every", "30m", store=store) as server:
        if rig.tracked(server) != clients:
            raise RuntimeError("the restart lost clients")
        return time.monotonic() - start


def run(rig: Rig) -> Iterator[Row]:
    for name, (limit, bound, millions) in WEIGHED.items():
        sizes = weigh(rig, limit, millions)
        what = f"{name}, bytes a client at {', '.join(f'{count}M' for count in millions)}"
        figure = ", ".join(f"{size:.1f}" for size in sizes)
        yield Row(what, figure, "", f"at most {bound}", max(sizes) <= bound) if bound else Row(
            what, figure
        )
    seconds = rig.medians({"restart": lambda: restart_seconds(rig)})["restart"]
    yield Row("Restart with 10M clients", f"{seconds:.2f} s", "", "at most 3 s", seconds <= 3)
