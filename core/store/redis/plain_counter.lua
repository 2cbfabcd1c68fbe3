-- The string that holds a counter of one mark.

local PLAIN_COUNTER = '<ddddd'

-- `value` is false if the key does not exist.
local function plain_counter(key, value)
  local changed_at, scale, window, time, amount = 0, 0, 0, false, 0
  if value then changed_at, scale, window, time, amount = from_bytes(PLAIN_COUNTER, value) end
  return {
    key = key, time = time, amount = amount, changed_at = changed_at, scale = scale,
    window = window, rule = false, changed = false,
  }
end

local function plain_value(counter)
  return to_bytes(PLAIN_COUNTER, counter.changed_at, counter.scale, counter.window, counter.time,
                  counter.amount)
end
