
// `data` is what `sluice replay --json` prints, with a timeline for each policy and the policies as
// a list.

const {log, policies} = data;
const seconds = (time) => Date.parse(time) / 1000;
const utc = (time) => new Date(time * 1000).toISOString().slice(0, 19).replace('T', ' ');

function share(part, whole) {
  const percent = whole === 0 ? 0 : 100 * part / whole;
  return percent > 0 && percent < 0.01 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

function skipped(lines, what) {
  if (lines.count === 0) return [];
  const examples = lines.first.map(({file, line, reason}) => `\n${file}:${line}: ${reason}`);
  return [el('p.card.notice', el('b', `Lines left out as ${what}: ${count(lines.count)}`),
      examples.join('').trim())];
}

function comparison() {
  const headings =
      ['Policy', '#Allowed', '#Refused', '#Share refused', '#Clients refused', '#Peak memory'];
  return el('section.card', table(headings, policies.map((policy) => [
    el('b', policy.name),
    el('span.allowed', count(policy.allowed)),
    el('span.refused', count(policy.refused)),
    share(policy.refused, policy.allowed + policy.refused),
    `${count(policy.clients_refused)} of ${count(policy.clients)}`,
    bytes(policy.peak_memory_bytes),
  ])));
}

function timelineChart({start, step_seconds: step, allowed, refused}) {
  // Dates alone for steps of days, and seconds only for steps of less than a minute.
  const shown = step >= 86400 ? [0, 10] : step >= 60 ? [5, 16] : [11, 19];
  const label = (time) => utc(time).slice(...shown);
  const {node, draw} = chart(label, `in each ${duration(step)}`);
  const points = allowed.map((_, i) =>
    ({time: seconds(start) + i * step, allowed: allowed[i], refused: refused[i]}));
  // A lone step is drawn across its whole length.
  if (points.length === 1) points.push({...points[0], time: points[0].time + step});
  draw(points, points[0].time, points.at(-1).time);
  return node;
}

const advice = ({name, smallest_burst: burst}) => el('p',
    'At the rate of ', named(name), ', a burst of ', el('b', count(burst.for_all)),
    ' would have refused nobody, and one of ', el('b', count(burst.for_99_percent)),
    ' at most 1% of clients.');

function policyCard(policy) {
  const limits = Object.entries(policy.limits).map(([name, limit]) => ({name, ...limit}));
  const clients =
      policy.most_refused.map((row) => [named(row.client), count(row.allowed), count(row.refused)]);
  return el('article.card',
      el('div.row', el('h2', policy.name),
          el('span.faint', `${share(policy.refused, policy.allowed + policy.refused)} refused`)),
      timelineChart(policy.timeline),
      limitTable(limits),
      ...limits.filter((limit) => limit.smallest_burst).map(advice),
      policy.invalid === 0 ? '' :
          el('p.refused', `Not decided: ${count(policy.invalid)}. ${policy.first_error}`),
      clients.length === 0 ? el('p.faint', 'Nobody was refused.') :
          table(['Most refused clients', '#Allowed', '#Refused'], clients));
}

const [first, last] = [log.first_time, log.last_time].map(seconds);
document.querySelector('main').append(
    el('header.row', el('h1', 'Sluice replay'),
        el('span.faint', `${utc(first)} to ${utc(last)} UTC`)),
    el('section.tiles',
        tile('Requests', count(log.requests), `from ${count(log.lines)} lines`),
        tile('Clients', count(log.clients), 'as the log names them'),
        tile('Time covered', duration(last - first),
            `${count(log.requests / Math.max(1, last - first))} requests a second`)),
    el('section.cards',
        ...skipped(log.unparsed, 'unreadable'), ...skipped(log.late, 'too late')),
    comparison(),
    el('section.cards', ...policies.map(policyCard)));
