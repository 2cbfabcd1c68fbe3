-- The string that holds a sliding window's log.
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
    key = key, source = key, time = false, sum = 0, changed_at = 0, scale = 0, window = 0, first = 1, last = 0,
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

-- Returns the key's whole new value. Or else nil, a new header, and an offset and the bytes from it on.
local function log_value(log)
  local first, last, unsaved = log.first, log.last, max(log.unsaved, log.first)
  local ending = {}
  for i = unsaved, last do ending[#ending + 1] = to_bytes('<dd', log.times[i], log.totals[i]) end
  ending = table.concat(ending)

  local count, kept = last - first + 1, ''
  if unsaved <= PAGE_MARKS + 1 and unsaved > first then
    kept = log.pages[1]:sub((first - 1) * MARK_BYTES + 1, (unsaved - 1) * MARK_BYTES)
  elseif unsaved > first and (first > count or log.copy_differs) then
    kept = read_bytes(log.source, offset_of(first), offset_of(unsaved))
  elseif unsaved > first then
    local header = to_bytes(LOG_HEADER, log.changed_at, log.window, first, last, log.base)
    return nil, header, format('%d', offset_of(unsaved)), ending
  end
  return to_bytes(LOG_HEADER, log.changed_at, log.window, 1, count, log.base) .. kept .. ending
end
