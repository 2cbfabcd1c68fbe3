-- Reads a call's argument, and loads, converts and saves its counters. script_call.h has the formats.
-- A counter that is to be saved has the rule that changed it in `changed_by`.
--
-- Two servers may hold different settings for as long as their files differ, and each one's limit
-- must hold. So converting a counter sets aside its `former` state, which is charged along with it
-- until all that it held then has run out. A server with those settings goes back to that state if
-- it started with them, or if the counter has changed under others since it took them up. If neither,
-- an edit was undone.

-- Lua passes at most 8,000 values to or from a function.
local CHUNK = 4096

local function unpack_numbers(text)
  local count = #text / 8
  local numbers = {from_bytes('<' .. ('d'):rep(count < CHUNK and count or CHUNK), text)}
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
local CALL_NAMES = unpack(input, 1, CALL_SIZE)
local at, latest, has_recorded = CALL_SIZE + 1, earliest, false
local receipt_key = KEYS[plain_count + log_count + old_count + 1]
-- Under the caller's clock: the latest change's time, and the counters by when they are as new.
local clock_key, due_key = KEYS[#KEYS - 1], KEYS[#KEYS]

local all_terms = {}
for i = 1, terms_count do
  local terms = TERMS_TABLE
  local rule = rules[terms.kind]
  if rule.prepare then rule.prepare(terms) end
  all_terms[i], terms.rule, at = terms, rule, at + TERMS_SIZE
end

-- Counters of one mark are numbered from 1 up, and logs from -1 down.
local counters = {}
for first = 1, plain_count, CHUNK do
  local values = call('MGET', unpack(KEYS, first, min(plain_count, first + CHUNK - 1)))
  for i = 1, #values do counters[first + i - 1] = plain_counter(KEYS[first + i - 1], values[i]) end
end
for i = 1, log_count do counters[-i] = load_log(KEYS[plain_count + i]) end
for i = 1, old_count do
  local number = input[at]
  counters[number] = pair_with_old_key(counters[number], KEYS[plain_count + log_count + i])
  at = at + 1
end
for i = -log_count, plain_count do
  if i ~= 0 and counters[i].changed_at > latest then latest = counters[i].changed_at end
end

if CALLER_CLOCK then
  latest = max(latest, tonumber(call('GET', clock_key)) or 0)
else
  local time = call('TIME')
  latest = max(latest, time[1] * 1000000 + time[2])
end

local function clear(counter, rule)
  if rule.clear then rule.clear(counter) else counter.time = false end
end

-- Brings a counter that was written under other settings to those of the terms, as of the moment that
-- the server took them up, or of the counter's last change if that is later.
--
-- One that has run out gives way to an empty one, and one with the right former state to that. A look
-- may be ahead of the store's time, so either stands in for the `original` only once it is changed.
local function convert(counter, terms, now)
  local rule, former = terms.rule, counter.former
  local fresh_at = counter.time and rule.fresh_at(counter) or 0
  local is_own = former and former.scale == terms.scale and former.window == terms.window
  local goes_back = is_own and former.kept_until > now and counter.changed_at > terms.since
  if goes_back or fresh_at <= now then
    local original = counter
    counter = {}
    for field, value in pairs(original) do counter[field] = value end
    counter.original, counter.changed_by = original, false
  end

  local set_aside = fresh_at > now and not (counter.pages and counter.window < terms.window) and {
    kept_until = fresh_at, scale = counter.scale, window = counter.window,
    time = not counter.pages and counter.time, amount = counter.amount,
    first = counter.first, base = counter.base,
  }
  if is_own or not former or set_aside and fresh_at > former.kept_until then
    counter.former, counter.must_rewrite = set_aside, true
  end

  if goes_back and counter.pages then
    counter.first, counter.base = former.first, former.base
    set_last(counter, counter.last)
  elseif goes_back then
    counter.time, counter.amount = former.time, former.amount
  elseif fresh_at <= now then
    clear(counter, rule)
  else
    counter.changed_by = rule
    counter.changed_at = min(now, max(counter.changed_at, math.abs(terms.since)))
    rule.convert(counter, terms, counter.changed_at)
  end
  counter.scale, counter.window = terms.scale, terms.window
  return counter
end

-- The counter with this number, under the terms' settings.
local function counter_for(number, terms, now)
  local counter = counters[number]
  if counter.original and not counter.changed_by then counter = counter.original end
  if HAS_OLD_KEYS and counter.taken_over then counter.changed_by = terms.rule end
  if counter.window ~= terms.window or counter.scale ~= terms.scale then
    if counter.time or counter.former then
      counter = convert(counter, terms, now)
    else
      counter.scale, counter.window = terms.scale, terms.window
    end
  end
  counters[number] = counter
  return counter
end

-- Spends or refunds. A log's former state shares its marks, and so needs nothing done.
local function record(change, counter, terms, amount, now)
  local former = counter.former
  change(counter, terms, amount, now)
  if former and former.time then
    change(former, former, amount, now)
    if not former.time then counter.former = false end
  end
  counter.changed_by, counter.changed_at, latest, has_recorded = terms.rule, now, now, true
end

-- Sets a key to go at `fresh_at`, and to `value` if there is one.
local function keep_until(key, fresh_at, value)
  if CALLER_CLOCK then
    if value then call('SET', key, value) end
    call('ZADD', due_key, format('%d', fresh_at), key)
    return
  end
  local expiry = format('%d', floor(fresh_at / 1000) + 1)
  if value then call('SET', key, value, 'PXAT', expiry) else call('PEXPIREAT', key, expiry) end
end

local function patch(key, log_header, offset, ending)
  if ending ~= '' then call('SETRANGE', key, offset, ending) end
  call('SETRANGE', key, '0', log_header)
end

local function delete(key)
  call('DEL', key)
  if CALLER_CLOCK then call('ZREM', due_key, key) end
end

local function save(counter)
  if not counter.changed_by then counter = counter.original end
  local rule = counter and counter.changed_by
  if not rule then return end
  local fresh_at, former = counter.time and rule.fresh_at(counter) or 0, counter.former
  if former and former.kept_until <= latest then
    counter.former, counter.must_rewrite = false, true
  elseif former then
    fresh_at = max(fresh_at, former.kept_until)
  end
  local old_key = HAS_OLD_KEYS and counter.old_key
  if fresh_at <= latest then
    delete(counter.key)
    if old_key then delete(old_key) end
    return
  end
  local value, log_header, offset, ending = (rule.abridge and log_value or plain_value)(counter)
  if not value then
    patch(counter.key, log_header, offset, ending)
    if old_key then patch(old_key, as_copy(log_header), offset, ending) end
  end
  keep_until(counter.key, fresh_at, value)
  if old_key then keep_until(old_key, fresh_at, value and as_copy(value)) end
end

-- Only the caller's time can expire a key, so each call that writes removes more due keys than it
-- can have added. One that is on its way to another node of a cluster waits for a later call.
local function save_all()
  for i = 1, plain_count do save(counters[i]) end
  for i = 1, log_count do save(counters[-i]) end
  if not (CALLER_CLOCK and has_recorded) then return end
  call('SET', clock_key, format('%d', latest))
  local due = call('ZRANGEBYSCORE', due_key, 0, format('%d', latest), 'LIMIT', 0, #KEYS + 64)
  for _, key in ipairs(due) do
    if type(redis.pcall('DEL', key)) == 'number' then call('ZREM', due_key, key) end
  end
end
