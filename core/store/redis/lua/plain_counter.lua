-- The string that holds a counter of one mark, and after that its `former` state, if it has one.
-- counters.lua says what that is. A counter that is kept only for that has 0 for both its numbers.

-- `value` is false if the key does not exist.
local function plain_counter(key, value)
  local changed_at, scale, window, time, amount, former = 0, 0, 0, false, 0, false
  if value then
    changed_at, scale, window, time, amount = from_bytes('<ddddd', value)
    if #value > 40 then
      former, time = {}, (time ~= 0 or amount ~= 0) and time
      former.kept_until, former.scale, former.window, former.time, former.amount =
          from_bytes('<ddddd', value, 41)
    end
  end
  return {
    key = key, time = time, amount = amount, changed_at = changed_at, scale = scale,
    window = window, former = former, changed_by = false,
  }
end

local function plain_value(counter)
  local time, former = counter.time, counter.former
  local value = to_bytes('<ddddd', counter.changed_at, counter.scale, counter.window, time or 0,
                         time and counter.amount or 0)
  if not former then return value end
  return value ..
      to_bytes('<ddddd', former.kept_until, former.scale, former.window, former.time, former.amount)
end
