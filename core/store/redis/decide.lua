-- The end of the script: loads the counters, decides each step in order, and saves what
-- changed. It accepts and records as core/decision/decide.cc does, and returns each counter as the
-- step found it, from which the server works out the rest. script_call.h has the two formats.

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
local header, at = read_call(input, 1)
local caller_clock, latest = header.caller_clock == 1, header.earliest
local plain_count, log_count = header.plain_count, header.log_count
-- Under the caller's clock: the latest change's time, and the counters by when they are as new.
local clock_key, due_key = KEYS[#KEYS - 1], KEYS[#KEYS]

local function read_all_terms()
  local all, rules = {}, {}
  for i = 1, header.terms_count do
    local terms
    terms, at = read_terms(input, at)
    local rule = rules[terms.kind] or makers[terms.kind]()
    if rule.prepare then rule.prepare(terms) end
    all[i], rules[terms.kind], terms.rule = terms, rule, rule
  end
  return all
end

-- Counters of one mark are numbered from 1 up, and logs from -1 down.
local function load_counters()
  local counters = {}
  for first = 1, plain_count, CHUNK do
    local values = call('MGET', unpack(KEYS, first, min(plain_count, first + CHUNK - 1)))
    for i = 1, #values do counters[first + i - 1] = plain_counter(KEYS[first + i - 1], values[i]) end
  end
  for i = 1, log_count do counters[-i] = load_log(KEYS[plain_count + i]) end
  for i = 1, header.old_count do
    local number = input[at]
    counters[number] = pair_with_old_key(counters[number], KEYS[plain_count + log_count + i])
    at = at + 1
  end
  for i = -log_count, plain_count do
    if i ~= 0 and counters[i].changed_at > latest then latest = counters[i].changed_at end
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

-- Brings a counter that was written under other settings to those of the terms, as of the moment that
-- the server took them up, or of the counter's last change if that is later.
--
-- One that has run out gives way to an empty one. A look may be ahead of the store's time, so that
-- stands in for the `original` only once it is changed.
local function convert(counter, terms, now)
  local rule = terms.rule
  if counter.time and rule.fresh_at(counter) <= now then
    local original = counter
    counter = {}
    for field, value in pairs(original) do counter[field] = value end
    counter.original, counter.changed = original, false
    clear(counter, rule)
  elseif counter.time then
    counter.changed, counter.changed_at = true, min(now, max(counter.changed_at, terms.since))
    rule.convert(counter, terms, counter.changed_at)
  end
  counter.scale, counter.window = terms.scale, terms.window
  return counter
end

latest = max(latest, read_clock())
local all_terms, counters = read_all_terms(), load_counters()
local out, out_size, fitting, any_changed = {}, 0, {}, false

-- Gives back refunds, notes which checks fit, and returns whether the step passes.
local function check_all(action, first, last, spent_at, now)
  local all_enforced_fit, has_alternative, an_alternative_fits = true, false, false
  for i = first, last, 2 do
    local counter, terms = counters[input[i]], all_terms[input[i + 1]]
    local rule = terms.rule
    if counter.original and not counter.changed then counter = counter.original end
    counter.rule = rule
    if counter.window ~= terms.window or counter.scale ~= terms.scale then
      counter = convert(counter, terms, now)
    end
    counters[input[i]] = counter
    if action == RESET then
      clear(counter, rule)
      counter.changed = true
    elseif terms.refund > 0 then
      local give_back = action == UNDO and rule.undo or rule.refund
      give_back(counter, terms, now, spent_at)
      counter.changed, counter.changed_at, latest, any_changed = true, now, now, true
    end
    local fits = terms.cost <= terms.ceiling and rule.fits(counter, terms, now)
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
    if action == LOOK or action == RESET or action == UNDO then
      spent = 0
    elseif fits and passes or not fits and terms.counts_refusal == 1 then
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

local function patch(key, log_header, offset, ending)
  call('SETRANGE', key, offset, ending)
  call('SETRANGE', key, '0', log_header)
end

local function delete(key)
  call('DEL', key)
  if caller_clock then call('ZREM', due_key, key) end
end

local function save(counter)
  if not counter.changed then counter = counter.original end
  if not (counter and counter.changed) then return end
  local fresh_at, old_key = counter.time and counter.rule.fresh_at(counter) or 0, counter.old_key
  if fresh_at <= latest then
    delete(counter.key)
    if old_key then delete(old_key) end
    return
  end
  local value, log_header, offset, ending = (counter.pages and log_value or plain_value)(counter)
  if not value then
    patch(counter.key, log_header, offset, ending)
    if old_key then patch(old_key, as_copy(log_header), offset, ending) end
  end
  keep_until(counter.key, fresh_at, value)
  if old_key then keep_until(old_key, fresh_at, value and as_copy(value)) end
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
  local action, detail, time =
      input[at + STEP_ACTION], input[at + STEP_DETAIL] == 1, input[at + STEP_TIME]
  local first = at + STEP_SIZE
  local last = first + 2 * (input[at + STEP_CHECK_COUNT] - 1)
  local now = time > latest and time or latest
  record(action, first, last, detail, check_all(action, first, last, time, now), now)
  at = last + 2
end

for i = 1, plain_count do save(counters[i]) end
for i = 1, log_count do save(counters[-i]) end
if caller_clock and any_changed then advance_caller_clock() end
return pack_numbers(out, out_size)
