import {loadCurves} from './api.js';
import {nodeClasses} from './node_map.js';
import {element, empty, number, table} from './parts.js';

/** @typedef {import('./api.js').Curves} Curves */
/** @typedef {{label: string, colour: string, isStacked: boolean, values: (?number)[]}} Line */
/** @typedef {{title: string, unit: string, styles?: Record<string, [string, string, boolean]>, stacks?: boolean}} Graph */

/** @type {Record<string, [string, string, boolean]>} */
const queueStyles = {running: ['Running', 'green', false], pending: ['Waiting', 'amber', false], onhold: ['On hold', 'blue', false],
  suspended: ['Suspended', 'violet', false]};

/**
 * Each series has a label, a colour, and whether it is stacked.
 * @type {Map<string, Graph>}
 */
export const graphs = new Map(Object.entries({
  slurm_jobs_current: {title: 'Jobs', unit: 'jobs', styles: queueStyles},
  slurm_nodes: {title: 'Nodes by state', unit: 'nodes', styles: Object.fromEntries([...nodeClasses].map(([kind, style]) =>
    [kind, [style.label[0].toUpperCase() + style.label.slice(1), style.colour, true]]))},
  slurm_user_cores: {title: 'Cores by user', unit: 'cores', stacks: true, styles: /** @type {Graph['styles']} */ ({
    ':others': ['Others', 'grey', true], ':total': ['In service', 'red', false]})},
  slurm_hours_maxwait: {title: 'Longest wait by partition', unit: 'hours'},
  slurm_users_current: {title: 'Users with jobs', unit: 'users', styles: queueStyles},
  slurm_sdiag_jobs: {title: 'Jobs since Slurm\'s daily reset', unit: 'jobs', styles: /** @type {Graph['styles']} */ ({
    cancelled: ['Cancelled', 'amber', true], failed: ['Failed', 'red', true], completed: ['Completed', 'green', true],
    submitted: ['Submitted', 'blue', false], started: ['Started', 'violet', false]})},
}));

/**
 * Slurm counts CPUs, which on some nodes are hardware threads and not cores.
 * @param {import('./api.js').Cluster} cluster
 */
export function nameCpuGraph({nodes}) {
  const areCores = nodes?.list.every((node) => node.cpus_per_core === 1);
  Object.assign(graphs.get('slurm_user_cores') ?? {},
    areCores ? {title: 'Cores by user', unit: 'cores'} : {title: 'CPUs by user', unit: 'CPUs'});
}

export const periods = new Map(Object.entries(
  {'hour': 'Hour', '2hr': '2 h', '4hr': '4 h', 'day': 'Day', 'week': 'Week', 'month': 'Month', 'year': 'Year'}));

const palette = ['#3f87e5', '#2aa876', '#e39a22', '#9168dd', '#22aebd', '#d868a8', '#8fa832', '#b07648'];

/** @type {Chart[]} */
const charts = [];
/**
 * Chart.js can size a canvas only after it is on the page.
 * @type {WeakMap<Element, object>}
 */
const pendingCharts = new WeakMap();

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {Graph} graph @param {Curves} curves @returns {Line[]} */
function linesOf(graph, curves) {
  const styles = new Map(Object.entries(graph.styles ?? {}));
  const named = curves.series.filter(({name}) => !styles.has(name)).map(({name, values}, index) =>
    ({label: name, colour: palette[index % palette.length], isStacked: graph.stacks ?? false, values}));
  return [...named, ...[...styles].flatMap(([key, [label, shade, isStacked]]) =>
    curves.series.filter(({name}) => name === key).map(({values}) => ({label, colour: colour(shade), isStacked, values})))];
}

/**
 * At most six ticks, at round local times.
 * @param {number} first @param {number} last
 */
function ticksBetween(first, last) {
  const hour = 3600e3;
  const step = [hour / 4, hour / 2, hour, 6 * hour, 48 * hour, 168 * hour].find((each) => (last - first) / each <= 6);
  if (step === undefined) {
    const start = new Date(first);
    return [1, 3, 5, 7, 9, 11].map((months) => +new Date(start.getFullYear(), start.getMonth() + months));
  }
  const offset = new Date(last).getTimezoneOffset() * 60e3;
  const start = Math.ceil((first - offset) / step) * step + offset;
  return Array.from({length: Math.floor((last - start) / step) + 1}, (_, index) => start + index * step);
}

/** @param {Graph} graph @param {Curves} curves @param {Line[]} lines */
function configuration(graph, curves, lines) {
  const timeOf = (/** @type {number} */ index) => (curves.first + index * curves.step) * 1000;
  const [first, last] = [timeOf(0), timeOf(curves.known.length - 1)];
  const days = (last - first) / 86400e3;
  /** @type {Intl.DateTimeFormatOptions} */
  const format = days > 60 ? {month: 'short'} : days > 2 ? {day: 'numeric', month: 'short'} : {hour: '2-digit', minute: '2-digit', hour12: false};
  const lowest = lines.find((line) => line.isStacked);
  const datasets = lines.map((line) => ({
    label: line.label,
    data: line.values.map((y, index) => ({x: timeOf(index), y})),
    borderColor: line.colour,
    clip: false,
    backgroundColor: line.isStacked ? `${line.colour}d0` : line.colour,
    borderWidth: line.isStacked ? 0 : 1.75,
    fill: line.isStacked && (line === lowest ? 'origin' : '-1'),
    stack: line.isStacked ? 'areas' : line.label,
    order: line.isStacked ? 1 : 0,
    // A point between two gaps would otherwise not be seen.
    pointRadius: curves.known.map((_, index) => (curves.known[index - 1] || curves.known[index + 1] ? 0 : 2.5)),
  }));
  const grid = {color: colour('rule'), drawBorder: false, tickLength: 0};
  const ticks = {color: colour('soft'), padding: 6};
  return {type: 'line', data: {datasets}, options: {
    animation: false, maintainAspectRatio: false, interaction: {mode: 'index', intersect: false},
    scales: {
      x: {type: 'linear', min: first, max: last, grid,
        afterBuildTicks: (/** @type {{ticks: object[]}} */ axis) => {
          axis.ticks = ticksBetween(first, last).map((value) => ({value}));
        },
        ticks: {...ticks, maxRotation: 0, callback: (/** @type {number} */ time) => new Date(time).toLocaleString(undefined, format)}},
      y: {stacked: true, min: 0, suggestedMax: 1, grid, title: {display: true, text: graph.unit, color: ticks.color},
        ticks: {...ticks, maxTicksLimit: 5, precision: graph.unit === 'hours' ? 2 : 0, format: {notation: 'compact'}}},
    },
    plugins: {
      legend: {position: 'bottom', labels: {color: ticks.color, boxWidth: 9, boxHeight: 9, padding: 9}},
      tooltip: {callbacks: {title: (/** @type {{parsed: {x: number}}[]} */ items) => new Date(items[0].parsed.x).toLocaleString()}},
    },
  }};
}

/**
 * Every user has a row here, including the users that the graph sums as "Others".
 * @param {string} name @param {Graph} graph @param {Curves} curves
 */
function summary(name, graph, curves) {
  const styles = new Map(Object.entries(graph.styles ?? {}));
  const position = (/** @type {string} */ series) => [...styles.keys()].indexOf(series);
  const rows = [...curves.summary].sort((one, other) => position(one.name) - position(other.name) || other.mean - one.mean);
  return table(name, ['Series', '#Last', '#Min', '#Mean', '#Max'], rows.map((row) =>
    [styles.get(row.name)?.[0] ?? row.name, ...[row.last, row.least, row.mean, row.most].map((each) => number(each, 1))]));
}

/**
 * A card with one graph.
 * @param {string} name @param {string} period
 * @param {{heading: string, link: string, hasSummary?: boolean}} options
 */
export async function graphCard(name, period, {heading, link, hasSummary}) {
  const graph = /** @type {Graph} */ (graphs.get(name));
  const plot = element('div', {class: 'plot'});
  const card = element('section', {class: 'card'},
    element('h3', {}, element('a', {href: link, 'data-key': `${name} ${period}`}, heading)), plot);
  const curves = await loadCurves(name, period).catch((/** @type {Error} */ error) => error);
  if (curves instanceof Error) plot.append(empty(`${curves.message}.`));
  else if (curves.is_hidden) plot.append(empty('Private on this cluster.'));
  else if (!curves.known.includes(true)) plot.append(empty('Nothing was recorded in this period.'));
  else {
    const lines = linesOf(graph, curves);
    const canvas = element('canvas', {role: 'img', 'aria-label': `${graph.title}; the link gives the figures`});
    plot.append(canvas);
    pendingCharts.set(canvas, configuration(graph, curves, lines));
    if (hasSummary) card.append(summary(`${graph.title}: ${period}`, graph, curves));
  }
  return card;
}

/** Call this after the cards are on the page. */
export function drawCharts() {
  for (const chart of charts.splice(0)) chart.destroy();
  for (const canvas of document.querySelectorAll('canvas')) {
    const pending = pendingCharts.get(canvas);
    if (pending) charts.push(new Chart(canvas, pending));
  }
}
