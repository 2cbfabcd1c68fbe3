-- Release 0.1.0 keeps an overridden client's counter under a key of its own. What it wrote there is
-- taken over, and each change is copied back, so that both releases can share one limit.
--
-- A value starts with the time of its last change. A copy has -1 less that time instead, which 0.1.0
-- takes for long ago. So a time that is not negative shows that 0.1.0 wrote the value.

local function as_copy(value)
  return to_bytes('<d', -1 - from_bytes('<d', value)) .. value:sub(9)
end

-- Returns the counter to go on with: this one, or the one under `old_key` if 0.1.0 changed that later.
local function pair_with_old_key(counter, old_key)
  local start = call('GETRANGE', old_key, '0', '7')
  local old_changed_at = start ~= '' and from_bytes('<d', start)
  if old_changed_at and old_changed_at >= counter.changed_at then
    local key = counter.key
    counter = counter.pages and load_log(old_key) or plain_counter(key, call('GET', old_key))
    counter.key, counter.taken_over = key, true
  end
  counter.old_key = old_key
  if old_changed_at ~= -1 - counter.changed_at then counter.must_rewrite = true end
  return counter
end
