-- The end of the script that writes counters from a backup, in place of any that are there.

while at <= input_size do
  local counter, terms, marks = counters[input[at]], all_terms[input[at + 1]], input[at + 2]
  counter.scale, counter.window, counter.changed_at = terms.scale, terms.window, terms.since
  counter.changed_by, has_recorded, at = terms.rule, true, at + 3
  if counter.pages then counter.first, counter.last, counter.base, counter.unsaved = 1, marks, 0, 1 end
  for i = 1, marks do
    counter.time, counter.amount = input[at], input[at + 1]
    if counter.pages then
      counter.times[i], counter.totals[i] = counter.time, (counter.totals[i - 1] or 0) + counter.amount
    end
    at = at + 2
  end
end

save_all()
return ''
