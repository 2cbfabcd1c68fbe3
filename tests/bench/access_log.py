"""Writes a made-up access log on standard output. The same arguments give the same bytes.

A few clients are busy and most are not, traffic swells and ebbs each hour, and one line in twenty
is logged up to a minute late.
"""

import argparse
import itertools
import math
import random
import sys
import time
from collections.abc import Iterator

START = 1_790_000_000
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
FORMATS = {
    "combined": '%s - - [%s] "GET /api/items/%d HTTP/1.1" 200 1532 "https://shop.example/" '
    f'"{AGENT}"\n',
    "caddy": '{"request":{"remote_ip":"%s","remote_port":"51234","proto":"HTTP/2.0","method":"GET",'
    f'"host":"shop.example","headers":{{"User-Agent":["{AGENT}"],"Accept":["*/*"]}}}},'
    '"level":"info","ts":%s,"logger":"http.log.access.log0","msg":"handled request","user_id":"",'
    '"duration":0.00%d,"size":1532,"status":200,"resp_headers":{"Server":["Caddy"],'
    '"Content-Type":["application/json"]}}\n',
}


def lines(style: str, clients: int, rate: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    names = [f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in rng.sample(range(1 << 24), clients)]
    stamps: dict[int, str] = {}
    template = FORMATS[style]
    for now in itertools.count(START - 60):
        stamps[now] = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(now))
        if now < START:
            continue
        for item in range(round(rate * (1 + math.sin(now * math.tau / 3600) / 2))):
            began = now - (rng.randrange(60) if rng.random() < 0.05 else 0)
            stamp = stamps[began] if style == "combined" else f"{began + rng.random():.6f}"
            yield template % (names[int(clients * rng.random() ** 3)], stamp, item)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=int)
    parser.add_argument("--format", choices=FORMATS, default="combined")
    parser.add_argument("--clients", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=500, help="requests a second, on average")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    endless = lines(options.format, options.clients, options.rate, options.seed)
    sys.stdout.writelines(itertools.islice(endless, options.lines))


if __name__ == "__main__":
    main()
