-- What the rules in core/algorithms/*.lua share. Each follows the C++ beside it to the bit, and has
-- the same meaning of `time` and `amount`. A counter with no `time` is as new. Every number is a
-- double, and so exact below 2^53. scripts.cc joins the parts that a call needs, and writes the
-- values of the names in capitals into them.
--
-- A rule is these functions of a counter and the terms of a check:
--
--   prepare(terms)                        works out what does not depend on the counter
--   fits(counter, terms, now)             whether terms.cost, at most terms.ceiling, fits under that
--   spend(counter, terms, cost, now)
--   refund(counter, terms, amount, now)
--   refundable(counter, now)              the most that a refund can give back, rounded up
--   measure(counter, cost, now)           what `amount` would be with this cost, if costs don't add
--   undo(counter, terms, amount, now, spent_at, time_before)
--                                         takes back a charge, erring towards keeping it
--   convert(counter, terms, now)          converts from the counter's settings to the terms'
--   fresh_at(counter)

local floor, fmod, max, min = math.floor, math.fmod, math.max, math.min
local call, format, to_bytes, from_bytes = redis.call, string.format, struct.pack, struct.unpack

local rules = {}  -- By AlgorithmKind.

-- The quotient and remainder of a * b / m, for m below 2^52. The product may be of any size, and
-- the quotient is exact if it is below 2^53.
local function muldiv(a, b, m)
  if a * b < 2 ^ 53 then
    local rest = fmod(a * b, m)
    return (a * b - rest) / m, rest
  end
  local quotient, rest, b_rest = 0, 0, fmod(b, m)
  local b_quotient = (b - b_rest) / m
  while a > 0 do
    if a % 2 == 1 then
      a, quotient, rest = a - 1, quotient + b_quotient, rest + b_rest
      if rest >= m then quotient, rest = quotient + 1, rest - m end
    end
    a, b_quotient, b_rest = a / 2, b_quotient * 2, b_rest * 2
    if b_rest >= m then b_quotient, b_rest = b_quotient + 1, b_rest - m end
  end
  return quotient, rest
end
