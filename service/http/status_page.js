
// `data` is a GetStatusResponse. Rates are the differences between one and the next.

const HISTORY_SECONDS = 120;
const MOST_CARDS = 12;

const heading = el('header.row');
const notices = el('section.cards');
const tiles = el('section.tiles');
const filter = el('input');
const cards = el('section.cards');
const mostRefused = el('section.card');
document.querySelector('main').append(heading, notices, tiles, filter, cards, mostRefused);

let latest = data;
let silence = '';        // Why the server did not answer, if it did not.
let tracks = new Map();  // By policy: its last counts, its rates, and its card once it is shown.

const uptime = () => parseFloat(latest.uptime);
const ago = (time) => uptime() - time < 1 ? 'now' : `${duration(Math.round(uptime() - time))} ago`;
const rate = (name, kind) => tracks.get(name).points.at(-1)?.[kind] ?? 0;

function record(status) {
  const elapsed = parseFloat(status.uptime) - uptime();
  if (elapsed < 0) tracks.clear();  // The server has restarted.
  latest = status;
  tracks = new Map(status.policies.map((policy) => {
    const track = tracks.get(policy.name) ?? {points: []};
    const change = (kind) => Math.max(0, policy[kind] - track.policy[kind]) / elapsed;
    if (track.policy && elapsed > 0) {
      track.points.push({time: uptime(), allowed: change('allowed'), refused: change('refused')});
    }
    track.points = track.points.filter((point) => point.time >= uptime() - HISTORY_SECONDS);
    track.policy = policy;
    return [policy.name, track];
  }));
}

function drawHealth() {
  const {store} = latest;
  const fault = silence ? 'not answering' :
      !store.ready ? 'store not ready' : store.problem && 'store degraded';
  heading.replaceChildren(
      el('h1', 'Sluice'),
      el('span.faint', `version ${latest.version} · up ${duration(uptime())}`),
      fault ? el('span.pill.refused', fault) : el('span.pill.good', `${store.kind} store healthy`));
  notices.replaceChildren(...[
    silence && `The server is not answering (${silence}). These are its last figures.`,
    store.problem,
    store.overflows > 0 &&
        `Memory has been at its cap: ${count(store.overflows)} counters were forgotten, which had ` +
        `used at most ${Number((100 * store.largestForgottenShare).toPrecision(3))}% of their limit.`,
    latest.failedReloads > 0 &&
        `Reloads rejected: ${count(latest.failedReloads)}. The log says why.`,
  ].filter(Boolean).map((text) => el('p.card.notice', text)));
}

function drawTiles() {
  const {policies, store} = latest;
  const flow = (label, kind) => tile(label,
      `${count(sum(policies.map(({name}) => rate(name, kind))))}/s`,
      `${count(sum(policies.map((policy) => policy[kind])))} since the start`, kind);
  tiles.replaceChildren(flow('Allowed', 'allowed'), flow('Refused', 'refused'));
  if (store.kind === 'redis') {
    tiles.append(tile('Store errors', count(store.errors), 'since the start'));
    return;
  }
  const disk = store.diskBytes > 0 ? ` · ${bytes(store.diskBytes)} on disk` : '';
  tiles.append(
      tile('Counters', count(store.clients), 'one for each client and limit'),
      tile('Memory', bytes(store.memoryBytes), `of ${bytes(store.maxMemoryBytes)}${disk}`));
}

function policyCard(policy) {
  const track = tracks.get(policy.name);
  if (!track.card) {
    track.chart = chart(ago, 'a second');
    track.card = el('article.card', el('div'), track.chart.node, el('div'));
  }
  // The chart widens as its history grows.
  const from = Math.min(track.points[0]?.time ?? Infinity, uptime() - 10);
  track.chart.draw(track.points, from, uptime());
  track.card.firstChild.replaceWith(el('div.row',
      el('h2', policy.name),
      el('span.faint', policy.overrides > 0 ? `overrides: ${count(policy.overrides)}` : ''),
      ...['allowed', 'refused'].map((kind) =>
        el(`b.${kind}`, `${count(rate(policy.name, kind))}/s`))));
  track.card.lastChild.replaceWith(limitTable(policy.limits));
  return track.card;
}

function drawPolicies() {
  const total = (policy) => sum([policy.allowed, policy.refused]);
  filter.hidden = latest.policies.length <= MOST_CARDS && !filter.value;
  filter.placeholder =
      `The ${MOST_CARDS} busiest of ${count(latest.policies.length)} policies. Type to find others.`;
  const sought = filter.value.toLowerCase();
  const wanted = latest.policies.filter(({name}) => name.toLowerCase().includes(sought));
  if (wanted.length > MOST_CARDS) wanted.sort((a, b) => total(b) - total(a));
  cards.replaceChildren(...wanted.slice(0, MOST_CARDS).map(policyCard));
}

function draw() {
  drawHealth();
  drawTiles();
  drawPolicies();
  // Redrawing would drop a name that the reader is selecting.
  if (!getSelection().isCollapsed && mostRefused.contains(getSelection().anchorNode)) return;
  const rows =
      latest.mostRefused.map((row) => [named(row.client), row.policy, count(row.refusals)]);
  mostRefused.replaceChildren(el('h2', 'Most refused clients'), rows.length === 0 ?
      el('p.faint', 'Nobody has been refused.') :
      table(['Client', 'Policy', '#Refusals, at least'], rows));
}

async function poll() {
  const started = performance.now();
  try {
    // Built without the user and password, which fetch does not accept in an address.
    const url = new URL('v1/status', location.origin + location.pathname);
    const reply = await fetch(url, {signal: AbortSignal.timeout(10000)});
    if (!reply.ok) throw new Error(`status ${reply.status}`);
    record(await reply.json());
    silence = '';
  } catch (error) {
    silence = error.message;
  }
  draw();
  // A status with thousands of policies is slow to make, and is asked for less often.
  setTimeout(poll, Math.min(10000, Math.max(1000, 10 * (performance.now() - started))));
}

filter.oninput = drawPolicies;
record(data);
draw();
setTimeout(poll, 500);
