-- The token bucket. `scale` is the ticks in a microsecond and `window` the ticks in a token. A span
-- is whole microseconds, rounded up, and the slack in ticks that the rounding added.
if USES_TOKEN_BUCKET then
  local rule = {}
  rules[TOKEN_BUCKET] = rule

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
    local spare = max(0, terms.ceiling - terms.cost)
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

  function rule.refund(bucket, terms, amount, now)
    local micros, slack = span_of(amount, terms.window, terms.scale)
    owe(bucket, terms.scale, -micros, -slack, now)
  end

  function rule.refundable(bucket, now)
    return math.ceil(max(0, (bucket.time or 0) - now) * bucket.scale / bucket.window)
  end

  -- Without the charge the bucket might have stood full, earning nothing, until its last change.
  function rule.undo(bucket, terms, amount, now, spent_at, full_at)
    local micros, slack = span_of(amount, terms.window, terms.scale)
    micros = micros - max(0, bucket.changed_at - max(spent_at, full_at))
    if micros > 0 then owe(bucket, terms.scale, -micros, -slack, now) end
  end

  function rule.convert(bucket, terms, now)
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
end
