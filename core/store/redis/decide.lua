-- The last part of the script: loads the counters, decides each step in order, and saves what
-- changed. It accepts and records as core/decision/decide.cc does, and returns each counter as the
-- step found it, from which the server works out the rest. script_call.h has the two formats.

local DECIDE, DECIDE_PART, LOOK, REFUSE, RESET, UNDO = 0, 1, 2, 3, 4, 5
local ENFORCED, ALTERNATIVE = 0, 2
local COUNTER = '<ddddd'
-- Lua passes at most 8,000 values to or from a function.
local CHUNK = 4096

local function unpack_numbers(text)
  local count = #text / 8
  local numbers = {from_bytes('<' .. ('d'):rep(min(count, CHUNK)), text)}
  for i = CHUNK + 1, count do numbers[i] = from_bytes('<d', text, 8 * i - 7) end
  return numbers, count
end

local function pack_numbers(numbers, count)
  local text = ''
  for first = 1, count, CHUNK do
    local last = min(count, first + CHUNK - 1)
    text = text .. to_bytes('<' .. ('d'):rep(last - first + 1), unpack(numbers, first, last))
  end
  return text
end

local input, input_size = unpack_numbers(ARGV[1])
local caller_clock, latest, plain_count, log_count, terms_count =
    input[1] == 1, input[2], input[3], input[4], input[5]
local at = 6
-- Under the caller's clock: the latest change's time, and the counters by when they are as new.
local clock_key, due_key = KEYS[plain_count + log_count + 1], KEYS[plain_count + log_count + 2]

local function read_terms()
  local all, rules = {}, {}
  for i = 1, terms_count do
    local kind = input[at]
    local rule = rules[kind] or makers[kind]()
    all[i] = {
      rule = rule, capacity = input[at + 1], scale = input[at + 2], window = input[at + 3],
      since = input[at + 4], role = input[at + 5], counts_refusal = input[at + 6] == 1,
      cost = input[at + 7], incurred = input[at + 8], refund = input[at + 9],
    }
    if rule.prepare then rule.prepare(all[i]) end
    rules[kind], at = rule, at + 10
  end
  return all
end

-- Counters of one mark are numbered from 1 up, and logs from -1 down.
local function load_counters()
  local counters = {}
  for first = 1, plain_count, CHUNK do
    local values = call('MGET', unpack(KEYS, first, min(plain_count, first + CHUNK - 1)))
    for i = 1, #values do
      local changed_at, scale, window, time, amount = 0, 0, 0, false, 0
      if values[i] then changed_at, scale, window, time, amount = from_bytes(COUNTER, values[i]) end
      counters[first + i - 1] = {
        key = KEYS[first + i - 1], time = time, amount = amount, changed_at = changed_at,
        scale = scale, window = window, rule = false, changed = false,
      }
      if changed_at > latest then latest = changed_at end
    end
  end
  for i = 1, log_count do
    counters[-i] = load_log(KEYS[plain_count + i])
    latest = max(latest, counters[-i].changed_at)
  end
  return counters
end

local function read_clock()
  if caller_clock then return tonumber(call('GET', clock_key)) or 0 end
  local time = call('TIME')
  return time[1] * 1000000 + time[2]
end

local function clear(counter, rule)
  if rule.clear then rule.clear(counter) else counter.time = false end
end

-- Brings a counter that was written under other numbers to those of the terms. A refusal does not
-- save the result, so it must come out the same each time: it is as at the moment that the server
-- took up its numbers, or at the counter's last change if that is later.
local function convert(counter, terms, now)
  local rule = terms.rule
  if counter.time then
    local anchor = min(now, max(counter.changed_at, terms.since))
    if rule.fresh_at(counter) <= anchor then
      clear(counter, rule)
    else
      rule.inherit(counter, terms, anchor)
    end
    counter.converted = true
  end
  counter.scale, counter.window = terms.scale, terms.window
end

latest = max(latest, read_clock())
local all_terms, counters = read_terms(), load_counters()
local out, out_size, fitting, any_changed = {}, 0, {}, false

-- Gives back refunds, notes which checks fit, and returns whether the step passes.
local function weigh(action, first, last, spent_at, now)
  local all_enforced_fit, has_alternative, an_alternative_fits = true, false, false
  for i = first, last, 2 do
    local counter, terms = counters[input[i]], all_terms[input[i + 1]]
    local rule = terms.rule
    counter.rule = rule
    if counter.window ~= terms.window or counter.scale ~= terms.scale then
      convert(counter, terms, now)
    end
    if action == RESET then
      clear(counter, rule)
      counter.changed = true
    elseif terms.refund > 0 then
      local give_back = action == UNDO and rule.undo or rule.refund
      give_back(counter, terms, now, spent_at)
      counter.changed, counter.changed_at, latest, any_changed = true, now, now, true
    end
    local fits = terms.cost <= terms.capacity and rule.fits(counter, terms, now)
    fitting[i - first + 1] = fits
    if terms.role == ENFORCED then
      all_enforced_fit = all_enforced_fit and fits
    elseif terms.role == ALTERNATIVE and action ~= DECIDE_PART then
      has_alternative, an_alternative_fits = true, an_alternative_fits or fits
    end
  end
  return action ~= REFUSE and all_enforced_fit and has_alternative == an_alternative_fits
end

-- Reports each counter, and then charges it.
local function record(action, first, last, detail, passes, now)
  local n = out_size + 1
  out[n] = now
  for i = first, last, 2 do
    local counter, terms, fits = counters[input[i]], all_terms[input[i + 1]], fitting[i - first + 1]
    local rule, spent = terms.rule, terms.incurred
    if action == LOOK or action >= RESET then
      spent = 0
    elseif fits and passes or not fits and terms.counts_refusal then
      spent = terms.cost
    end
    out[n + 1] = spent
    if rule.abridge then
      n = rule.abridge(counter, terms, now, spent, detail or not fits, out, n + 1)
    elseif counter.time then
      out[n + 2], out[n + 3], out[n + 4], n = 1, counter.time, counter.amount, n + 4
    else
      out[n + 2], n = 0, n + 2
    end
    if spent > 0 then
      rule.spend(counter, terms, spent, now)
      counter.changed, counter.changed_at, latest, any_changed = true, now, now, true
    end
  end
  out_size = n
end

-- Sets a key to go at `fresh_at`, and to `value` if there is one.
local function keep_until(key, fresh_at, value)
  if caller_clock then
    if value then call('SET', key, value) end
    call('ZADD', due_key, format('%d', fresh_at), key)
  elseif value then
    call('SET', key, value, 'PXAT', format('%d', fresh_at / 1000 + 1))
  else
    call('PEXPIREAT', key, format('%d', fresh_at / 1000 + 1))
  end
end

local function expires_before(key, time)
  if caller_clock then return (tonumber(call('ZSCORE', due_key, key)) or 0) < time end
  return latest + 1000 * call('PTTL', key) < time
end

local function save(counter)
  local key, fresh_at = counter.key, counter.time and counter.rule.fresh_at(counter) or 0
  if not counter.changed then
    -- New numbers may need the key for longer than the old ones did.
    if counter.converted and expires_before(key, fresh_at) then keep_until(key, fresh_at) end
  elseif fresh_at <= latest then
    call('DEL', key)
    if caller_clock then call('ZREM', due_key, key) end
  elseif counter.pages then
    keep_until(key, fresh_at, store_log(counter))
  else
    keep_until(key, fresh_at, to_bytes(COUNTER, counter.changed_at, counter.scale,
                                          counter.window, counter.time, counter.amount))
  end
end

-- Only the caller's time can expire a key, so each call that writes removes more due keys than it
-- can have added. One that is on its way to another node of a cluster waits for a later call.
local function advance_caller_clock()
  call('SET', clock_key, format('%d', latest))
  local due = call('ZRANGEBYSCORE', due_key, 0, format('%d', latest), 'LIMIT', 0, #KEYS + 64)
  for _, key in ipairs(due) do
    if type(redis.pcall('DEL', key)) == 'number' then call('ZREM', due_key, key) end
  end
end

while at <= input_size do
  local action, detail, time = input[at], input[at + 1] == 1, input[at + 2]
  local first, last = at + 4, at + 2 + 2 * input[at + 3]
  local now = time > latest and time or latest
  record(action, first, last, detail, weigh(action, first, last, time, now), now)
  at = last + 2
end

for i = 1, plain_count do save(counters[i]) end
for i = 1, log_count do save(counters[-i]) end
if caller_clock and any_changed then advance_caller_clock() end
return pack_numbers(out, out_size)
