"""Makes three requests as one client, and waits whenever Sluice says to.

Usage: allow.py HOST:PORT CLIENT
"""

import sys
import time

import grpc  # type: ignore

from sluice.v1 import rate_limiter_pb2, rate_limiter_pb2_grpc  # type: ignore


def wait_until_allowed(limiter: rate_limiter_pb2_grpc.RateLimiterStub, client: str) -> None:
    while True:
        # An error is not retried: the request may have been charged all the same.
        reply = limiter.Allow(rate_limiter_pb2.AllowRequest(client=client), timeout=2)
        if reply.allowed:
            return
        if reply.exceeds_capacity:
            sys.exit(f"limit {reply.limit} can never allow this request")
        wait = reply.retry_after.ToTimedelta().total_seconds()
        print(f"refused by limit {reply.limit}: waiting {wait:.3f} s")
        time.sleep(wait)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    server, client = sys.argv[1:]
    with grpc.insecure_channel(server) as channel:
        limiter = rate_limiter_pb2_grpc.RateLimiterStub(channel)
        try:
            for request in (1, 2, 3):
                wait_until_allowed(limiter, client)
                print(f"request {request} allowed")
        except grpc.RpcError as error:
            sys.exit(f"{server}: {error.details()}")


if __name__ == "__main__":
    main()
