"""The unary calls that the load makes, as Protobuf's bytes."""

from dataclasses import dataclass

# The load puts each client's name in its place.
NAME = "user0000000000"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    text = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(text)) + text


@dataclass(frozen=True)
class Call:
    """A method's path, its message, and bytes that only an accepting reply holds."""

    path: str
    message: bytes
    accepted: bytes


def should_rate_limit(*descriptors: tuple[str, str]) -> Call:
    entries = [field(2, field(1, field(1, key) + field(2, value))) for key, value in descriptors]
    path = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
    return Call(path, field(1, "web") + b"".join(entries), field(1, 1))


ALLOW = Call("/sluice.v1.RateLimiter/Allow", field(1, NAME), field(1, 1))
