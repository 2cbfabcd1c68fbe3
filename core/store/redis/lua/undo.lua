-- The end of the script that undoes charges by their call's receipt. That has an entry for each: when
-- it was made, the counter's `time` before, how much it added beyond a refusal and in all, and how much
-- it gave back.
--
-- An entry is struck out as it is undone, so this may be repeated. With no receipt, the call has not
-- run or a failover has lost it. An empty one then keeps it from running late.

local ENTRY_NUMBERS, STRUCK_OUT = 5, -1
local receipt, receipt_size = unpack_numbers(call('GET', receipt_key) or '')

-- A counter's charges of one instant are undone together, since a log may be long after them.
local pending = {}

local function take_back(number)
  local terms, amount, spent_at, time_before = unpack(pending[number])
  local counter, rule = counter_for(number, terms, latest), terms.rule
  local former = counter.former
  if former and former.time and not rule.measure then
    former.changed_at = counter.changed_at
    rule.undo(former, former, amount, latest, spent_at, 0)
    if not former.time then counter.former = false end
  end
  rule.undo(counter, terms, amount, latest, spent_at, time_before)
  counter.changed_by, counter.changed_at, pending[number] = rule, latest, nil
end

for undo = at, input_size, UNDO_SIZE do
  local entry, number = ENTRY_NUMBERS * input[undo + UNDO_ENTRY], input[undo + UNDO_COUNTER]
  local spent_at, time_before, beyond_refusal, in_all, refunded =
      unpack(receipt, entry + 1, entry + ENTRY_NUMBERS)
  if entry < receipt_size and spent_at ~= STRUCK_OUT then
    local terms, whole = all_terms[input[undo + UNDO_TERMS]], input[undo + UNDO_WHOLE] == 1
    local amount = whole and in_all or beyond_refusal
    if pending[number] and pending[number][3] ~= spent_at then take_back(number) end
    if amount > 0 then
      pending[number] = {terms, amount + (pending[number] and pending[number][2] or 0), spent_at, time_before}
    end
    if whole and refunded > 0 then
      record(terms.rule.spend, counter_for(number, terms, latest), terms, refunded, latest)
    end
    receipt[entry + 1] = STRUCK_OUT
  end
end
for number in pairs(pending) do take_back(number) end

-- A Redis that is full allows this first write, and then lets the script finish.
call('DEL', receipt_key)
call('SET', receipt_key, pack_numbers(receipt, receipt_size), 'PX', 'RECEIPT_MILLIS')
save_all()
return ''
