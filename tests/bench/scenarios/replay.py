"""`sluice replay` on logs from access_log.py: its speed, and its memory as the log grows."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from rig import Rig, Row

POLICY = """
policies:
  default:
    limits:
      client: {algorithm: token_bucket, burst: 20, refill_every: 2s}
      service: {algorithm: sliding_window, per: service, limit: 40000, window: 1m}
"""


def write_log(rig: Rig, lines: int, *flags: str) -> Path:
    log = rig.scratch / "access.log"
    generator = Path(__file__).parent.parent / "access_log.py"
    with log.open("w") as out:
        subprocess.run([sys.executable, generator, str(lines), *flags], stdout=out, check=True)
    return log


def measure(rig: Rig, what: str, log: Path, lines: int) -> Row:
    config, usage = rig.scratch / "policy.yaml", rig.scratch / "usage"
    config.write_text(POLICY)
    command = ["time", "-o", str(usage), "-f", "%e %M", str(rig.bin_dir / "sluice"), "replay"]
    samples = []
    for _ in range(rig.rounds):
        report = json.loads(rig.run(*command, str(log), "--config", str(config), "--json"))
        if report["log"]["requests"] != lines:
            raise RuntimeError(f"lines were left out: {report['log']}")
        samples.append([float(word) for word in usage.read_text().split()])
    seconds, kibibytes = (statistics.median(column) for column in zip(*samples))
    return Row(
        f"Replay, {what}, {lines // 10**6}M lines, {report['log']['clients']:,} clients",
        f"{lines / seconds / 1e6:.2f}M lines/s, {kibibytes / 1024:.0f} MiB",
        target="1M lines/s",
        met=lines / seconds >= 1e6,
    )


def run(rig: Rig) -> list[Row]:
    short, long = 1_000_000, 10_000_000
    log = write_log(rig, short)
    rows = [measure(rig, "combined", log, short)]
    rig.run("gzip", "-1", str(log))
    return [
        *rows,
        measure(rig, "combined, gzipped", log.with_suffix(".log.gz"), short),
        measure(rig, "Caddy's JSON", write_log(rig, short, "--format", "caddy"), short),
        measure(rig, "combined", write_log(rig, short, "--clients", "1000000"), short),
        measure(rig, "combined", write_log(rig, long), long),
    ]
