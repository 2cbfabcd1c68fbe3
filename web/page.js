'use strict';

const data = JSON.parse(document.getElementById('data').textContent);

// Makes an element from "tag.class.class". Strings become text, so a name is never markup.
function el(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const node = document.createElement(tag);
  if (classes.length > 0) node.className = classes.join(' ');
  node.append(...children);
  return node;
}

function svg(tag, attributes) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

const path = (classes, d) => svg('path', {class: classes, d});

const count = (n) => Number(n).toLocaleString('en', {maximumFractionDigits: n < 10 ? 1 : 0});
const brief = (n) => n.toLocaleString('en', {notation: 'compact', maximumSignificantDigits: 3});
const sum = (numbers) => numbers.reduce((total, n) => total + Number(n), 0);

function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, n)) / 10));
  return `${count(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

// The two largest units of a number of seconds: "3h 20m".
function duration(seconds) {
  const parts = [];
  for (const [unit, size] of [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]]) {
    if (seconds >= size) parts.push(Math.floor(seconds / size) + unit);
    seconds %= size;
  }
  return parts.slice(0, 2).join(' ') || '0s';
}

// A name, with what is invisible in it made visible.
const named = (text) => el('span.name',
    text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`));

const tile = (label, value, note, colour = 'ink') => el('div.card.tile',
    el('span.faint', label), el(`strong.${colour}`, value), el('span.faint', note));

// A heading that starts with # is for a column of numbers.
function table(headings, rows) {
  const cell = (tag, i, content) => el(headings[i][0] === '#' ? `${tag}.number` : tag, content);
  return el('table',
      el('tr', ...headings.map((heading, i) => cell('th', i, heading.replace('#', '')))),
      ...rows.map((row) => el('tr', ...row.map((content, i) => cell('td', i, content)))));
}

const limitTable = (limits) => table(['Limit', 'Rule', '#Refused'], limits.map((limit) => [
  named(limit.name), limit.description, count(limit.refused),
]));

// The least of 1, 2, 4, 6 or 10 times a power of ten that is at least `value`.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 4, 6, 10].find((step) => step * power >= value);
}

// Allowed and refused requests over time. `label` words a time, and `unit` follows a value. Its
// `draw` takes points {time, allowed, refused} in time order, and the times at the two edges.
function chart(label, unit) {
  const kinds = ['allowed', 'refused'];
  const legend = el('div.legend');
  const values = el('div.values');
  const times = el('div.times');
  const plot = svg('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img'});
  const cursor = path('cursor', '');
  let shown = {points: [], from: 0, to: 1};
  let pointer = null;  // From 0 to 100, while it is over the plot.
  const x = (point) => 100 * (point.time - shown.from) / (shown.to - shown.from || 1);

  function describe() {
    const distance = (point) => Math.abs(x(point) - pointer);
    const point = pointer === null ? null :
        shown.points.reduce((best, p) => !best || distance(p) < distance(best) ? p : best, null);
    cursor.setAttribute('d', point ? `M${x(point)} 0V100` : '');
    const caption = point ? label(point.time) : `Requests ${unit}`;
    legend.replaceChildren(el('span', caption), ...kinds.map((kind) =>
      el(`span.${kind}`, `● ${point ? count(point[kind]) : ''} ${kind}`)));
  }
  plot.onpointermove = (event) => {
    const box = plot.getBoundingClientRect();
    pointer = 100 * (event.clientX - box.left) / box.width;
    describe();
  };
  plot.onpointerleave = () => {
    pointer = null;
    describe();
  };

  function draw(points, from, to) {
    shown = {points, from, to};
    const top = roundUp(Math.max(0, ...points.flatMap((point) => [point.allowed, point.refused])));
    const paths = points.length === 0 ? [] : kinds.flatMap((kind) => {
      const line = points.map((point) => `${x(point)} ${100 - 100 * point[kind] / top}`).join('L');
      const area = `M${x(points[0])} 100L${line}V100Z`;
      return [path(`area ${kind}`, area), path(`line ${kind}`, `M${line}`)];
    });
    plot.replaceChildren(path('grid', 'M0 0H100M0 50H100M0 100H100'), ...paths, cursor);
    plot.setAttribute('aria-label', `Allowed and refused requests ${unit}`);
    values.replaceChildren(...[top, top / 2, 0].map((value) => el('span', brief(value))));
    times.replaceChildren(...[from, (from + to) / 2, to].map((time) => el('span', label(time))));
    describe();
  }
  return {node: el('div.chart', legend, values, plot, times), draw};
}
