"""The peer that every machine has: Redis with a Lua script for the same two limits."""

import functools
from pathlib import Path

from rig import BURST, CLIENTS, GLOBAL_LIMIT, REFILL_SECONDS, WINDOW_SECONDS, Rig, Server


class RedisScript:
    """Gives Redis its million clients, and times it."""

    def __init__(self, rig: Rig, redis: Server) -> None:
        self.rig, self.redis = rig, redis
        self.cli = functools.partial(rig.run, "redis-cli", "-p", redis.port)
        fill = "for i = 0, ARGV[1] - 1 do redis.call('SET', string.format('c:%012d', i), 1, 'EX', 3600) end"
        self.cli("EVAL", fill, "0", str(CLIENTS))
        sha = self.cli(
            "SCRIPT", "LOAD", (Path(__file__).parent / "two_limits.lua").read_text()
        ).strip()
        numbers = [BURST, REFILL_SECONDS * 10**6, GLOBAL_LIMIT, WINDOW_SECONDS * 10**6]
        self.script = ["EVALSHA", sha, "2", "c:__rand_int__", "window", *map(str, numbers)]
        if self.cli(*self.script).strip() != "0":
            raise RuntimeError("the script refused a first request")

    def cost(
        self, shape: tuple[int, int], per_second: int, command: list[str] | None = None
    ) -> float:
        """CPU microseconds for each call, with so many connections and calls on each."""
        count = int(per_second * self.rig.seconds)
        flags = ["-c", str(shape[0]), "-P", str(shape[1]), "-n", str(count), "-r", str(CLIENTS)]

        def load() -> float:
            self.rig.run(
                "redis-benchmark", "-p", self.redis.port, "-q", *flags, *(command or self.script)
            )
            return count

        return self.redis.micros_per_decision(load)
