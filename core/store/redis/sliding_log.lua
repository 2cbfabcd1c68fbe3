-- The second part of the script: the sliding window, and the string that holds its log.
--
-- The string is a header and then marks, each a time and the running total through it. Marks
-- `first` to `last` count, and `base` is the total before them. A call reads only the pages that
-- its searches land on and writes only the header and the end, so its time does not grow with the
-- log. Expired marks are cut off when they outnumber the rest.
--
-- As for other counters, a log's `time` is false if it is empty. Otherwise it is the newest mark's.
-- Marks from `unsaved` on differ from the stored ones, and none had expired at `pruned_at`.

local LOG_HEADER, LOG_HEADER_BYTES, MARK_BYTES, PAGE_MARKS = '<ddddd', 40, 16, 32
-- Running totals wrap around here, above the most that a log holds.
local WRAP = 2 ^ 52

local function offset_of(i) return LOG_HEADER_BYTES + (i - 1) * MARK_BYTES end

-- Here and elsewhere numbers go to Redis as text, since it is slow to format them and may use an
-- exponent.
local function read_bytes(key, from, to)
  return call('GETRANGE', key, format('%d', from), format('%d', to - 1))
end

-- The time of mark i, and the sum of the amounts through it.
local function mark_of(log, i)
  if not log.times[i] then
    local place = (i - 1) % PAGE_MARKS
    local start = i - place
    log.pages[start] = log.pages[start] or
        read_bytes(log.key, offset_of(start), offset_of(start + PAGE_MARKS))
    log.times[i], log.totals[i] = from_bytes('<dd', log.pages[start], place * MARK_BYTES + 1)
  end
  return log.times[i], (log.totals[i] - log.base) % WRAP
end

local function sum_before(log, i)
  if i == log.first then return 0 end
  local _, sum = mark_of(log, i - 1)
  return sum
end

local function set_last(log, last)
  log.last, log.time, log.sum = last, false, 0
  if last >= log.first then log.time, log.sum = mark_of(log, last) end
end

local function load_log(key)
  local log = {
    key = key, time = false, sum = 0, changed_at = 0, scale = 0, window = 0, first = 1, last = 0,
    base = 0, unsaved = 1, pruned_at = false, times = {}, totals = {}, pages = {},
  }
  local start = read_bytes(key, 0, offset_of(PAGE_MARKS + 1))
  if start ~= '' then
    log.changed_at, log.window, log.first, log.last, log.base = from_bytes(LOG_HEADER, start)
    log.pages[1], log.unsaved = start:sub(LOG_HEADER_BYTES + 1), log.last + 1
    set_last(log, log.last)
  end
  return log
end

-- Returns the key's whole new value, or nothing if it has changed the key in place.
local function store_log(log)
  local first, last, unsaved = log.first, log.last, max(log.unsaved, log.first)
  local ending = {}
  for i = unsaved, last do ending[#ending + 1] = to_bytes('<dd', log.times[i], log.totals[i]) end
  ending = table.concat(ending)

  local count, kept = last - first + 1, ''
  if unsaved <= PAGE_MARKS + 1 and unsaved > first then
    kept = log.pages[1]:sub((first - 1) * MARK_BYTES + 1, (unsaved - 1) * MARK_BYTES)
  elseif unsaved > first and first > count then
    kept = read_bytes(log.key, offset_of(first), offset_of(unsaved))
  elseif unsaved > first then
    local header = to_bytes(LOG_HEADER, log.changed_at, log.window, first, last, log.base)
    call('SETRANGE', log.key, format('%d', offset_of(unsaved)), ending)
    call('SETRANGE', log.key, '0', header)
    return
  end
  return to_bytes(LOG_HEADER, log.changed_at, log.window, 1, count, log.base) .. kept .. ending
end

makers[2] = function()
  local rule = {}

  -- The first mark that is later than `time` and brings the sum to `sum`, or last + 1. It is
  -- usually near the oldest, so the strides start short.
  local function search(log, time, sum)
    local low, high, stride = log.first, log.last + 1, 0
    while low < high do
      local probe = min(low + stride, math.floor((low + high) / 2))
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

  function rule.prepare(terms)
    terms.grain = terms.capacity > 65536 and math.floor(terms.window / 65536) + 1 or 1
  end

  function rule.fits(log, terms, now)
    local excess = log.sum + terms.cost - terms.capacity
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
      put(log, log.last + 1, now + fmod(terms.grain - fmod(now, terms.grain), terms.grain), sum)
    end
  end

  function rule.refund(log, terms) cut_to(log, log.sum - terms.refund) end

  -- The charge is in the first mark from `spent_at` on, unless that has expired.
  function rule.undo(log, terms, now, spent_at)
    local own = search(log, spent_at - 1, 0)
    if own > log.last or now - spent_at >= log.window then return end
    local amount = min(terms.refund, sum_before(log, own + 1) - sum_before(log, own))
    local marks = {}
    for i = own, log.last do marks[#marks + 1] = {mark_of(log, i)} end
    set_last(log, own - 1)
    for _, mark in ipairs(marks) do
      if mark[2] - amount > log.sum then put(log, log.last + 1, mark[1], mark[2] - amount) end
    end
  end

  function rule.inherit(log, _, now)
    drop_before(log, first_live(log, now))
    log.pruned_at = false
  end

  function rule.clear(log) cut_to(log, 0) end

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

  return rule
end
