-- The end of the script that decides each step in order. It accepts and records as
-- core/decision/decide.cc does, and returns each counter as the step found it, from which the server
-- works out the rest.

if HAS_RECEIPT and call('GET', receipt_key) then
  return redis.error_reply('ERR this call was given up on')
end

local out, n, fitting, receipt, refunded = {}, 0, {}, HAS_RECEIPT and {}, HAS_RECEIPT and {}

while at <= input_size do
  local action, time = input[at + STEP_ACTION], input[at + STEP_TIME]
  local first = at + STEP_SIZE
  local last = first + 2 * (input[at + STEP_CHECK_COUNT] - 1)
  local now = time > latest and time or latest

  -- Gives back refunds, and notes which checks fit.
  local passes, has_alternative, an_alternative_fits = action ~= REFUSE, false, false
  for i = first, last, 2 do
    local terms = all_terms[input[i + 1]]
    local counter, rule = counter_for(input[i], terms, now), terms.rule
    if action == RESET then
      clear(counter, rule)
      counter.changed_by, counter.former = rule, false
    elseif terms.refund > 0 then
      if HAS_RECEIPT then refunded[i] = min(terms.refund, rule.refundable(counter, now)) end
      record(rule.refund, counter, terms, terms.refund, now)
    end
    local fits = terms.cost <= terms.ceiling and rule.fits(counter, terms, now)
    fitting[i - first + 1] = fits
    if terms.role == ENFORCED then
      passes = passes and fits
    elseif terms.role == ALTERNATIVE and action ~= DECIDE_PART then
      has_alternative, an_alternative_fits = true, an_alternative_fits or fits
    end
  end
  passes = passes and has_alternative == an_alternative_fits

  -- Reports each counter, and then charges it.
  out[n + 1], n = now, n + 1
  for i = first, last, 2 do
    local counter, terms, fits = counters[input[i]], all_terms[input[i + 1]], fitting[i - first + 1]
    local rule, spent = terms.rule, terms.incurred
    if action == LOOK or action == RESET then
      spent = 0
    elseif fits and passes or not fits and terms.counts_refusal == 1 then
      spent = terms.cost
    end
    out[n + 1] = spent
    if rule.abridge then
      local wanted = not fits or input[at + STEP_DETAIL] == 1
      n = rule.abridge(counter, terms, now, spent, wanted, out, n + 1)
    elseif counter.time then
      out[n + 2], out[n + 3], out[n + 4], n = 1, counter.time, counter.amount, n + 4
    else
      out[n + 2], n = 0, n + 2
    end
    if HAS_RECEIPT and action == DECIDE_PART then
      local whole, refused, none = spent, fits and terms.incurred or spent, 0
      if rule.measure then
        whole, refused, none = rule.measure(counter, whole, now), rule.measure(counter, refused, now),
                               rule.measure(counter, none, now)
      end
      receipt[#receipt + 1] =
          to_bytes('<ddddd', now, counter.time or 0, whole - refused, whole - none, refunded[i] or 0)
    end
    if spent > 0 then record(rule.spend, counter, terms, spent, now) end
  end
  at = last + 2
end

if not READ_ONLY then save_all() end
if HAS_RECEIPT and has_recorded then
  call('SET', receipt_key, table.concat(receipt), 'PX', 'RECEIPT_MILLIS')
end
return pack_numbers(out, n)
