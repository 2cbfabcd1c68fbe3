-- The exponential limiter. `amount` is the rate itself.
if USES_EXPONENTIAL then
  local rule = {}
  rules[EXPONENTIAL] = rule

  local ceil, exp = math.ceil, math.exp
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
    return rate_after(counter, terms.cost, now) <= terms.ceiling
  end

  function rule.measure(counter, cost, now) return min(rate_after(counter, cost, now), MAX_USAGE) end

  function rule.spend(counter, _, cost, now)
    counter.amount = rule.measure(counter, cost, now)
    counter.time = now
  end

  function rule.refund(counter, _, amount, now) lower(counter, amount, now) end

  function rule.refundable(counter, now) return rate_after(counter, 0, now) end

  -- What the charge added to the rate has decayed with the rest.
  function rule.undo(counter, terms, amount, now, spent_at)
    local gap = max(0, (counter.time or 0) - spent_at)
    lower(counter, amount * exp(-gap / terms.window), now)
  end

  function rule.convert(counter, terms, now)
    counter.time = now - muldiv(now - counter.time, terms.window, counter.window)
  end
end
