-- The end of the script that undoes charges by their call's receipt. That has an entry for each: when
-- it was made, the counter's `time` before, and how much it added beyond a refusal and in all.
--
-- An entry is struck out as it is undone, so this may be repeated. With no receipt, the call has not
-- run or a failover has lost it. An empty one then keeps it from running late.

local STRUCK_OUT = -1
local receipt, receipt_size = unpack_numbers(call('GET', receipt_key) or '')

for undo = at, input_size, UNDO_SIZE do
  local entry = 4 * input[undo + UNDO_ENTRY]
  local spent_at, time_before = receipt[entry + 1], receipt[entry + 2]
  if entry < receipt_size and spent_at ~= STRUCK_OUT then
    local terms, whole = all_terms[input[undo + UNDO_TERMS]], input[undo + UNDO_WHOLE] == 1
    local counter, rule = counter_for(input[undo + UNDO_COUNTER], terms, latest), terms.rule
    local amount = receipt[entry + (whole and 4 or 3)]
    if amount > 0 then
      rule.undo(counter, terms, amount, latest, spent_at, time_before)
      counter.changed_by, counter.changed_at = rule, latest
    end
    if whole and terms.refund > 0 then record(rule.spend, counter, terms, terms.refund, latest) end
    receipt[entry + 1] = STRUCK_OUT
  end
end

call('SET', receipt_key, pack_numbers(receipt, receipt_size), 'PX', 'RECEIPT_MILLIS')
save_all()
return ''
