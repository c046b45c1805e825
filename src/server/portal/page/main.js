// Draws the page that the URL selects, and refreshes it. The URLs are those of GenomeDK's
// slurm.php.
import {loadCluster} from './api.js';
import {drawCharts, graphCard, graphs, nameCpuGraph, periods} from './graphs.js';
import {drainReasons, nodeMap} from './node_map.js';
import {accounts, figures, partitions, policy, reasons} from './panels.js';
import {duration, element, empty, isStale} from './parts.js';

/** @typedef {import('./api.js').Cluster} Cluster */

const query = new URLSearchParams(location.search);
/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {Record<string, string>} parameters */
const address = (parameters) => `?${new URLSearchParams(parameters)}`;

/** @param {string} title @param {?string} current @param {(period: string) => string} link */
function periodBar(title, current, link) {
  return element('div', {class: 'bar', id: 'history'}, element('h2', {}, title),
    element('nav', {'aria-label': 'Period'}, ...[...periods].map(([period, label]) =>
      element('a', {href: link(period), 'data-key': period, ...period === current && {'aria-current': 'page'}}, label))));
}

/** @param {Cluster} cluster @param {string} period */
async function overview(cluster, period) {
  const cards = await Promise.all([...graphs].map(([metric, {title}]) =>
    graphCard(metric, period, {heading: title, link: address({page: 'detail', metric})})));
  return [
    figures(cluster),
    nodeMap(cluster),
    element('div', {class: 'grid pairs'}, reasons(cluster), drainReasons(cluster)),
    periodBar('History', period, (each) => `${address({page: 'overview', period: each})}#history`),
    element('div', {class: 'grid'}, ...cards),
    element('div', {class: 'grid pairs'}, partitions(cluster), policy(cluster)),
    accounts(cluster),
  ];
}

/**
 * A graph for every period, or a large graph for one period.
 * @param {string} metric @param {?string} period
 */
async function detail(metric, period) {
  const link = (/** @type {string} */ each) => address({page: 'detail', metric, period: each});
  const cards = await Promise.all([...periods].filter(([each]) => period === null || each === period).map(
    ([each, heading]) => graphCard(metric, each, {heading, link: link(each), hasSummary: true})));
  return [periodBar(String(graphs.get(metric)?.title), period, link),
    element('div', {class: period === null ? 'grid pairs' : 'stack large'}, ...cards)];
}

/** @param {Cluster} cluster */
function content(cluster) {
  const [page, metric, period] = [query.get('page') ?? 'overview', query.get('metric') ?? '', query.get('period')];
  if (period === null || periods.has(period)) {
    if (page === 'overview') return overview(cluster, period ?? 'hour');
    if (page === 'detail' && graphs.has(metric)) return detail(metric, period);
  }
  return [empty('Unknown page')];
}

/** @param {Cluster} cluster */
function notices(cluster) {
  const failing = cluster.sources.filter((source) => !source.is_hidden && (!source.is_up || isStale(cluster, source)));
  return [
    failing.length > 0 && `Cannot be read just now: ${failing.map(({name}) => name).join(', ')}. stewardd's log says why.`,
    cluster.policy && cluster.policy.state !== 'current' && 'The submit policy\'s files are broken. Run "steward check".',
    cluster.billing?.has_trouble && 'Billing has a problem. Run "steward bill status".',
  ].flatMap((text) => text || []);
}

/**
 * Unchanged notices are not replaced, because a screen reader would read them again.
 * @param {string[]} texts
 */
function showNotices(texts) {
  if (byId('notices').textContent !== texts.join(''))
    byId('notices').replaceChildren(...texts.map((text) => element('p', {}, text)));
}

/**
 * Keeps the keyboard focus and each table's scroll position.
 * @param {Node[]} children
 */
function replaceContent(children) {
  const keyed = () => [...document.querySelectorAll('[data-key]')].map((each) => /** @type {HTMLElement} */ (each));
  const before = new Map(keyed().map((each) =>
    [each.dataset.key, {top: each.scrollTop, left: each.scrollLeft, hasFocus: each === document.activeElement}]));
  const isFirst = before.size === 0;
  byId('main').replaceChildren(...children);
  drawCharts();
  for (const each of keyed()) {
    const state = before.get(each.dataset.key);
    if (state?.top || state?.left) each.scrollTo(state);
    if (state?.hasFocus) each.focus({preventScroll: true});
  }
  if (isFirst && location.hash === '#history') document.getElementById('history')?.scrollIntoView();
}

/** @type {?{cluster: Cluster, received: number}} */
let latest = null;

/** The latest figures, with `now` advanced by the time since they arrived. */
const latestWithCurrentTime = () => latest && {...latest.cluster, now: latest.cluster.now + (Date.now() - latest.received) / 1000};

function showAge() {
  const cluster = latestWithCurrentTime();
  const time = cluster?.sources.find(({name}) => name === 'scheduler')?.time;
  byId('age').textContent = cluster && time ? `Read ${duration(cluster.now - time)} ago` : '';
}

async function draw() {
  try {
    const cluster = await loadCluster();
    latest = {cluster, received: Date.now()};
    document.title = `${cluster.cluster} · Steward`;
    byId('cluster').textContent = cluster.cluster;
    nameCpuGraph(cluster);
    replaceContent(await content(cluster));
    showNotices(notices(cluster));
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    showNotices([`${cause}.${latest ? ' What you see is no longer being updated.' : ''}`]);
  }
  showAge();
}

async function refreshLoop() {
  if (!document.hidden || latest === null) await draw();
  setTimeout(refreshLoop, Math.min(Math.max(latest?.cluster.interval ?? 0, 2), 60) * 1000);
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function applyTheme() {
  const theme = localStorage.getItem('steward-theme') ?? (prefersDark.matches ? 'dark' : 'light');
  document.documentElement.dataset.theme = theme;
  byId('theme').textContent = theme === 'dark' ? 'Light' : 'Dark';
}

byId('theme').addEventListener('click', () => {
  localStorage.setItem('steward-theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
  applyTheme();
  draw();
});
prefersDark.addEventListener('change', () => {
  applyTheme();
  draw();
});
document.addEventListener('visibilitychange', () => document.hidden || draw());
applyTheme();
setInterval(showAge, 1000);
refreshLoop();
