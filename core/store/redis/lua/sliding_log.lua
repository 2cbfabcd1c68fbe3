-- The string that holds a sliding window's log.
--
-- The string is a header and then marks, each a time and the running total through it. Marks
-- `first` to `last` count, and `base` is the total before them. A call reads only the pages that
-- its searches land on and writes only the header and the end, so its time does not grow with the
-- log. Expired marks are cut off when they outnumber the rest.
--
-- As for other counters, a log's `time` is false if it is empty. Otherwise it is the newest mark's.
-- Marks from `unsaved` on differ from the stored ones, and none had expired at `pruned_at`.
--
-- A log's `former` state is a longer window on the same marks. It takes the places of the first two
-- marks, starting with a negative number, and its own marks start with the third.

local LOG_HEADER, LOG_HEADER_BYTES, MARK_BYTES, PAGE_MARKS = '<ddddd', 40, 16, 32
-- A hot log whose window was cut from a day to a second must not keep a day's marks.
local MOST_FORMER_MARKS = 2 ^ 18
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
        read_bytes(log.source, offset_of(start), offset_of(start + PAGE_MARKS))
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
    key = key, source = key, time = false, sum = 0, changed_at = 0, scale = 0, window = 0,
    first = 1, last = 0, base = 0, unsaved = 1, pruned_at = false, times = {}, totals = {},
    pages = {}, changed_by = false,
  }
  local start = read_bytes(key, 0, offset_of(PAGE_MARKS + 1))
  if start == '' then return log end
  log.changed_at, log.window, log.first, log.last, log.base = from_bytes(LOG_HEADER, start)
  log.pages[1], log.unsaved = start:sub(LOG_HEADER_BYTES + 1), log.last + 1
  set_last(log, log.last)
  if log.first < 3 then return log end
  local lead, window, base = from_bytes('<ddd', start, LOG_HEADER_BYTES + 1)
  if lead < 0 and log.last < MOST_FORMER_MARKS then
    log.former = {kept_until = -lead, scale = 0, window = window, first = 3, base = base}
  elseif lead < 0 then
    log.must_rewrite = true
  end
  return log
end

-- Returns the key's whole new value. Or else nil, a new header, and an offset and the bytes from it on.
local function log_value(log)
  local former, last = log.former, log.last
  local first = former and former.first or log.first
  local unsaved = min(max(log.unsaved, first), last + 1)
  local ending = ''
  if unsaved == last then
    ending = to_bytes('<dd', log.times[last], log.totals[last])
  elseif unsaved < last then
    local marks = {}
    for i = unsaved, last do marks[#marks + 1] = to_bytes('<dd', log.times[i], log.totals[i]) end
    ending = table.concat(marks)
  end

  local kept = ''
  if unsaved <= PAGE_MARKS + 1 and unsaved > first then
    kept = log.pages[1]:sub((first - 1) * MARK_BYTES + 1, (unsaved - 1) * MARK_BYTES)
  elseif unsaved > first and (first > last - first + 1 or log.must_rewrite) then
    kept = read_bytes(log.source, offset_of(first), offset_of(unsaved))
  elseif unsaved > first then
    local header = to_bytes(LOG_HEADER, log.changed_at, log.window, log.first, last, log.base)
    return nil, header, format('%d', offset_of(unsaved)), ending
  end
  local lead = former and to_bytes('<dddd', -former.kept_until, former.window, former.base, 0) or ''
  local shift = #lead / MARK_BYTES + 1 - first
  return to_bytes(LOG_HEADER, log.changed_at, log.window, log.first + shift, last + shift, log.base) ..
      lead .. kept .. ending
end
