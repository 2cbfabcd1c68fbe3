-- The fixed window. `scale` is 1 if it is aligned.
if USES_FIXED_WINDOW then
  local rule = {}
  rules[FIXED_WINDOW] = rule

  local function used(counter, now)
    return counter.time and counter.time + counter.window > now and counter.amount or 0
  end

  local function start_at(terms, now)
    return terms.scale == 1 and now - fmod(now, terms.window) or now
  end

  function rule.fits(counter, terms, now)
    return used(counter, now) + terms.cost <= terms.ceiling
  end

  function rule.spend(counter, terms, cost, now)
    local before = used(counter, now)
    if before == 0 then counter.time = start_at(terms, now) end
    counter.amount = min(before + cost, MAX_USAGE)
  end

  function rule.refund(counter, _, amount, now)
    counter.amount = used(counter, now) - amount
    if counter.amount <= 0 then counter.time = false end
  end

  rule.refundable = used

  function rule.undo(counter, terms, amount, now, spent_at)
    if counter.time and counter.time <= spent_at then rule.refund(counter, terms, amount, now) end
  end

  function rule.convert(counter, terms, now)
    if terms.scale == 1 then counter.time = start_at(terms, now) end
  end

  function rule.fresh_at(counter) return counter.time + counter.window end
end
