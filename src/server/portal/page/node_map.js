import {card, counted, duration, element, empty, number, table} from './parts.js';

/** @typedef {import('./api.js').ClusterNode} ClusterNode */

/**
 * Each class of nodes: its label, its colour in a graph, and what to say if Slurm gives no reason.
 * @type {Map<string, {label: string, colour: string, reason?: string}>}
 */
export const nodeClasses = new Map(Object.entries({
  allocated: {label: 'in use', colour: 'blue'},
  idle: {label: 'idle', colour: 'grey'},
  reserved: {label: 'reserved', colour: 'green'},
  draining: {label: 'draining', colour: 'orange'},
  drained: {label: 'drained', colour: 'amber'},
  maintenance: {label: 'in maintenance', colour: 'violet', reason: 'Maintenance reservation'},
  rebooting: {label: 'rebooting', colour: 'teal', reason: 'Rebooting or powering down'},
  down: {label: 'down', colour: 'red', reason: 'Not responding'},
}));

/**
 * The classes that have any of these nodes, each with a text such as "2 drained".
 * @param {ClusterNode[]} nodes
 */
export function countsByClass(nodes) {
  return [...nodeClasses].flatMap(([kind, {label}]) => {
    const count = nodes.filter((node) => node.class === kind).length;
    return count > 0 ? [{kind, text: `${number(count)} ${label}`}] : [];
  });
}

/** The node whose details are shown. A refresh keeps the selection. */
let selected = '';

/** @param {ClusterNode} node */
function details(node) {
  const gibibytes = (/** @type {number} */ bytes) => number(bytes / 2 ** 30);
  return [
    `${node.name}: ${node.state}`,
    `${node.allocated_cpus} of ${node.cpus} CPUs`,
    `load ${number(node.load, 1)}`,
    `${gibibytes(node.allocated_memory)} of ${gibibytes(node.memory)} GiB`,
    node.partitions.join(', '),
    node.reason,
  ].filter(Boolean).join(' · ');
}

/**
 * The whole map is one stop for the Tab key, and the arrows move within it.
 * @param {HTMLElement[]} cells @param {KeyboardEvent} event
 */
function move(cells, event) {
  const index = cells.findIndex((cell) => cell === event.target);
  const columns = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
  /** @type {Record<string, number>} */
  const targets = {ArrowLeft: index - 1, ArrowRight: index + 1, ArrowUp: index - columns,
    ArrowDown: index + columns, Home: 0, End: cells.length - 1};
  if (!(event.key in targets)) return;
  event.preventDefault();
  cells[targets[event.key]]?.focus();
}

/** @param {ClusterNode[]} nodes */
function map(nodes) {
  const line = element('p', {id: 'node-facts', class: 'soft'}, 'Point at a node, or move over them with the arrow keys.');
  const current = nodes.find((node) => node.name === selected);
  if (current) line.textContent = details(current);
  /** @type {HTMLElement[]} */
  const cells = nodes.map((node) => {
    const cell = element('button', {type: 'button', class: `node ${node.class}`,
      tabindex: node === (current ?? nodes[0]) ? '0' : '-1', 'aria-label': details(node), 'data-key': `node ${node.name}`});
    cell.style.setProperty('--load', `${Math.min((node.load ?? 0) / node.cpus, 1) * 100}%`);
    const select = () => {
      selected = node.name;
      line.textContent = details(node);
    };
    cell.addEventListener('pointerenter', select);
    cell.addEventListener('focus', () => {
      for (const other of cells) other.tabIndex = other === cell ? 0 : -1;
      select();
    });
    return cell;
  });
  const size = nodes.length > 1000 ? 'very-many' : nodes.length > 150 ? 'many' : '';
  const grid = element('div', {class: `map ${size}`, role: 'group', 'aria-label': 'Nodes'}, ...cells);
  grid.addEventListener('keydown', (event) => move(cells, event));
  return [grid, line];
}

/** @param {import('./api.js').Nodes} nodes */
function legend(nodes) {
  return element('div', {class: 'legend'}, ...countsByClass(nodes.list).map(({kind, text}) =>
    element('span', {}, element('span', {class: `node ${kind}`}), kind === 'allocated' ? `${text}, filled by load` : text)));
}

/** @param {import('./api.js').Cluster} cluster */
export function nodeMap(cluster) {
  return card(cluster, 'Nodes', 'nodes', cluster.nodes, (nodes) => {
    if (nodes.list.length === 0) return [empty('There are no nodes.')];
    const [grid, line] = map(nodes.list);
    return [grid, legend(nodes), line];
  });
}

/** @param {import('./api.js').Cluster} cluster */
export function drainReasons(cluster) {
  return card(cluster, 'Out of service', 'nodes', cluster.nodes, (nodes) => {
    /** @type {Map<string, ClusterNode[]>} */
    const groups = new Map();
    for (const node of nodes.list.filter((each) => !each.is_in_service)) {
      const key = `${node.class} ${node.reason}`;
      groups.set(key, [...groups.get(key) ?? [], node]);
    }
    const rows = [...groups.values()].sort((one, other) => other.length - one.length).map((group) => {
      const kind = nodeClasses.get(group[0].class);
      const names = group.slice(0, 4).map((node) => node.name).join(', ');
      const since = Math.min(...group.map((node) => node.since || Infinity));
      return [group[0].reason ?? kind?.reason ?? 'None given', kind?.label ?? '',
        group.length > 4 ? `${names} and ${counted(group.length - 4, 'other')}` : names,
        duration(Number.isFinite(since) ? cluster.now - since : null)];
    });
    return [rows.length ? table('Drain reasons', ['Reason', 'State', 'Nodes', '#For'], rows) : empty('Every node is in service.')];
  });
}
