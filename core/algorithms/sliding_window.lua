-- The sliding window, on the log of core/store/redis/lua/sliding_log.lua.
if USES_SLIDING_WINDOW then
  local rule = {}
  rules[SLIDING_WINDOW] = rule

  -- The first mark that is later than `time` and brings the sum to `sum`, or last + 1. It is
  -- usually near the oldest, so the strides start short.
  local function search(log, time, sum)
    local low, high, stride = log.first, log.last + 1, 0
    while low < high do
      local probe = min(low + stride, floor((low + high) / 2))
      local probe_time, probe_sum = mark_of(log, probe)
      if probe_time > time and probe_sum >= sum then high = probe else low = probe + 1 end
      stride = 2 * stride + 1
    end
    return low
  end

  local function first_live(log, now) return search(log, now - log.window, 0) end

  local function drop_before(log, i)
    local dropped = sum_before(log, i)
    log.first, log.base, log.sum = i, (log.base + dropped) % WRAP, log.sum - dropped
    if i > log.last then log.time = false end
  end

  -- Makes mark i the newest, with this time and this sum through it.
  local function put(log, i, time, sum)
    log.times[i], log.totals[i] = time, (log.base + sum) % WRAP
    log.last, log.time, log.sum = i, time, sum
    if i < log.unsaved then log.unsaved = i end
  end

  local function cut_to(log, sum)
    if sum <= 0 then return set_last(log, log.first - 1) end
    local last = search(log, -1, sum)
    put(log, last, (mark_of(log, last)), sum)
  end

  local function time_of_new_mark(log, terms, now)
    if terms.capacity <= 65536 and log.last - log.first + 1 < 131072 then return now end
    local grain = floor(terms.window / 65536) + 1
    return now + fmod(grain - fmod(now, grain), grain)
  end

  function rule.fits(log, terms, now)
    local excess = log.sum + terms.cost - terms.ceiling
    return excess <= 0 or excess <= sum_before(log, first_live(log, now))
  end

  function rule.spend(log, terms, cost, now)
    if log.pruned_at ~= now then
      drop_before(log, first_live(log, now))
      log.pruned_at = now
    end
    local newest, sum = log.time, log.sum + cost
    if sum > MAX_USAGE then sum = MAX_USAGE end
    if newest and newest >= now then
      put(log, log.last, newest, sum)
    elseif sum > log.sum then
      put(log, log.last + 1, time_of_new_mark(log, terms, now), sum)
    end
  end

  function rule.refund(log, _, amount) cut_to(log, log.sum - amount) end

  function rule.refundable(log, now) return log.sum - sum_before(log, first_live(log, now)) end

  -- The charge is in the first mark from `spent_at` on, unless that has expired.
  function rule.undo(log, _, amount, now, spent_at)
    local own = search(log, spent_at - 1, 0)
    if own > log.last or now - spent_at >= log.window then return end
    amount = min(amount, sum_before(log, own + 1) - sum_before(log, own))
    local marks = {}
    for i = own, log.last do marks[#marks + 1] = {mark_of(log, i)} end
    set_last(log, own - 1)
    for _, mark in ipairs(marks) do
      if mark[2] - amount > log.sum then put(log, log.last + 1, mark[1], mark[2] - amount) end
    end
  end

  function rule.convert(log, _, now)
    drop_before(log, first_live(log, now))
    log.pruned_at = false
  end

  function rule.clear(log) drop_before(log, log.last + 1) end

  function rule.fresh_at(log) return log.time + log.window end

  -- Writes a count and then at most three marks after out[n], and returns the new n. They give the
  -- same answers as the whole log once `spent` is recorded: the mark whose expiry ends the wait,
  -- the one whose expiry raises what remains, and the newest. Each takes in the amounts before it.
  function rule.abridge(log, terms, now, spent, wanted, out, n)
    local count_at, whole = n + 1, log.sum
    local told = log.pruned_at == now and 0 or sum_before(log, first_live(log, now))
    n, out[count_at] = count_at, 0
    if told == whole then return n end
    if wanted then
      local excess = min(whole + spent, told + MAX_USAGE) - terms.capacity
      local to_fit, to_rise = excess + terms.cost, max(excess, told) + 1
      for _, needed in ipairs({min(to_fit, to_rise), max(to_fit, to_rise)}) do
        local i = needed > told and needed <= whole and search(log, -1, needed)
        if i and i < log.last then
          local time, sum = mark_of(log, i)
          out[n + 1], out[n + 2], n, told = time, sum - told, n + 2, sum
        end
      end
    end
    out[n + 1], out[n + 2], n = log.time, whole - told, n + 2
    out[count_at] = (n - count_at) / 2
    return n
  end
end
