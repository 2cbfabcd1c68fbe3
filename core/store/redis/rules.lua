-- The first part of the script: the algorithms whose state is one mark. Each follows its namesake
-- in core/algorithms to the bit, and has the same meaning of `time` and `amount`. A counter with no
-- `time` is as new. Every number is a double, and so exact below 2^53.
--
-- A rule is these functions of a counter and the terms of a check:
--
--   prepare(terms)                        works out what does not depend on the counter
--   fits(counter, terms, now)             whether terms.cost, which is within the capacity, fits
--   spend(counter, terms, cost, now)
--   refund(counter, terms, now)           gives back terms.refund
--   undo(counter, terms, now, spent_at)   takes back terms.refund that was spent at `spent_at`,
--                                         erring towards keeping it
--   inherit(counter, terms, now)          converts from the counter's numbers to the terms'
--   fresh_at(counter)

local CENTURY, MAX_USAGE = 3155760000000000, 4000000000000000
local ceil, exp, fmod, max, min = math.ceil, math.exp, math.fmod, math.max, math.min
local call, format, to_bytes, from_bytes = redis.call, string.format, struct.pack, struct.unpack

-- Makers of rules by AlgorithmKind, so that a call builds only those that it uses.
local makers = {}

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

-- The token bucket. `scale` is the ticks in a microsecond and `window` the ticks in a token. A span
-- is whole microseconds, rounded up, and the slack in ticks that the rounding added.
makers[1] = function()
  local rule = {}

  local function span_of(count, ticks, scale)
    local micros, rest = muldiv(count, ticks, scale)
    if rest == 0 then return micros, 0 end
    return micros + 1, scale - rest
  end

  -- Adds a span, which may be negative, to the debt.
  local function owe(bucket, scale, micros, slack, now)
    local time = bucket.time
    if time and time > now then micros, slack = micros + (time - now), slack + bucket.amount end
    if slack >= scale then micros, slack = micros - 1, slack - scale end
    if slack < 0 then micros, slack = micros + 1, slack + scale end
    if micros > CENTURY then micros, slack = CENTURY, 0 end
    bucket.time, bucket.amount = micros > 0 and now + micros, slack
  end

  function rule.prepare(terms)
    local spare = max(0, terms.capacity - terms.cost)
    terms.room, terms.room_slack = span_of(spare, terms.window, terms.scale)
    terms.step, terms.step_slack = span_of(terms.cost, terms.window, terms.scale)
  end

  function rule.fits(bucket, terms, now)
    local time = bucket.time
    if not time or time <= now then return true end
    local debt = time - now
    return debt < terms.room or (debt == terms.room and bucket.amount >= terms.room_slack)
  end

  function rule.spend(bucket, terms, cost, now)
    local micros, slack = terms.step, terms.step_slack
    if cost ~= terms.cost then micros, slack = span_of(cost, terms.window, terms.scale) end
    owe(bucket, terms.scale, micros, slack, now)
  end

  function rule.refund(bucket, terms, now)
    local micros, slack = span_of(terms.refund, terms.window, terms.scale)
    owe(bucket, terms.scale, -micros, -slack, now)
  end

  -- Without the charge the bucket might have stood full, earning nothing, until its last change.
  function rule.undo(bucket, terms, now, spent_at)
    local micros, slack = span_of(terms.refund, terms.window, terms.scale)
    micros = micros - max(0, bucket.changed_at - spent_at)
    if micros > 0 then owe(bucket, terms.scale, -micros, -slack, now) end
  end

  function rule.inherit(bucket, terms, now)
    local old_token = bucket.window
    local whole, part = muldiv(bucket.time - now, bucket.scale, old_token)
    local slack_whole, slack_part = muldiv(bucket.amount, 1, old_token)
    whole, part = whole - slack_whole, part - slack_part
    if part < 0 then whole, part = whole - 1, part + old_token end
    bucket.time = false
    local micros, slack = span_of(min(whole, MAX_USAGE), terms.window, terms.scale)
    owe(bucket, terms.scale, micros, slack, now)
    micros, slack = span_of(span_of(part, terms.window, old_token), 1, terms.scale)
    owe(bucket, terms.scale, micros, slack, now)
  end

  function rule.fresh_at(bucket) return bucket.time end

  return rule
end

-- The fixed window. `scale` is 1 if it is aligned.
makers[3] = function()
  local rule = {}

  local function used(counter, now)
    return counter.time and counter.time + counter.window > now and counter.amount or 0
  end

  local function start_at(terms, now)
    return terms.scale == 1 and now - fmod(now, terms.window) or now
  end

  function rule.fits(counter, terms, now)
    return used(counter, now) + terms.cost <= terms.capacity
  end

  function rule.spend(counter, terms, cost, now)
    local before = used(counter, now)
    if before == 0 then counter.time = start_at(terms, now) end
    counter.amount = min(before + cost, MAX_USAGE)
  end

  function rule.refund(counter, terms, now)
    counter.amount = used(counter, now) - terms.refund
    if counter.amount <= 0 then counter.time = false end
  end

  function rule.undo(counter, terms, now, spent_at)
    if counter.time and counter.time <= spent_at then rule.refund(counter, terms, now) end
  end

  function rule.inherit(counter, terms, now)
    if terms.scale == 1 then counter.time = start_at(terms, now) end
  end

  function rule.fresh_at(counter) return counter.time + counter.window end

  return rule
end

-- The exponential limiter. `amount` is the rate itself.
makers[4] = function()
  local rule = {}

  local inverse_factorials, factorial = {}, 1
  for i = 1, 18 do
    factorial = factorial * i
    inverse_factorials[i] = 1 / factorial
  end

  local function series_weight(x)
    local sum = 0
    for i = x <= 2 ^ -6 and 8 or 18, 1, -1 do sum = inverse_factorials[i] - x * sum end
    return sum
  end

  function rule.fresh_at(counter)
    return counter.time + ceil(counter.window * (1 + math.log(max(1, counter.amount))))
  end

  local function rate_after(counter, cost, now)
    if not counter.time then return cost end
    local rate, gap, window = counter.amount, now - counter.time, counter.window
    if gap <= 0 then return cost + rate end
    if gap >= window and rule.fresh_at(counter) <= now then return cost end
    local x = gap / window
    if gap <= window then
      return max(cost, rate + series_weight(x) * ((cost * window - rate * gap) / window))
    end
    local decay = exp(-x)
    return max(cost, cost * ((1 - decay) / x) + rate * decay)
  end

  local function lower(counter, by, now)
    if not counter.time then return end
    if rule.fresh_at(counter) <= now or counter.amount <= by then counter.time = false end
    counter.amount = counter.amount - by
  end

  function rule.fits(counter, terms, now)
    return rate_after(counter, terms.cost, now) <= terms.capacity
  end

  function rule.spend(counter, _, cost, now)
    counter.amount = min(rate_after(counter, cost, now), MAX_USAGE)
    counter.time = now
  end

  function rule.refund(counter, terms, now) lower(counter, terms.refund, now) end

  -- terms.refund is what the charge added to the rate, and it has decayed with the rest.
  function rule.undo(counter, terms, now, spent_at)
    local gap = max(0, (counter.time or 0) - spent_at)
    lower(counter, terms.refund * exp(-gap / terms.window), now)
  end

  function rule.inherit(counter, terms, now)
    counter.time = now - muldiv(now - counter.time, terms.window, counter.window)
  end

  return rule
end
