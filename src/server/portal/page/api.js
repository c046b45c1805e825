// The responses of /api/v1/, with only the fields that the page reads.

/** @typedef {{allocated: number, idle: number, other: number}} Share */
/**
 * @typedef {{running: number, suspended: number, completing: number, eligible: number, on_hold: number,
 *   cpus: number, gpus: number}} Counts
 */
/** @typedef {{name: string, is_up: boolean, is_hidden: boolean, time: ?number}} Source */
/**
 * @typedef {{name: string, class: string, is_in_service: boolean, state: string, partitions: string[],
 *   cpus: number, cpus_per_core: number, allocated_cpus: number, memory: number, allocated_memory: number, load: ?number,
 *   reason?: string, since?: number}} ClusterNode
 */
/**
 * @typedef {{cpus: Share, gpus: (Share & {name: string})[], partitions: (Share & {name: string})[], list: ClusterNode[]}} Nodes
 */
/**
 * @typedef {Counts & {users_running: number, reasons: {name: string, jobs: number, meaning: string}[],
 *   partitions: (Counts & {name: string, longest_wait: number, typical_wait: ?number})[],
 *   accounts: (Counts & {name: string})[]}} Jobs
 */
/**
 * @typedef {{state: string, since: number, accept: number, reject: number,
 *   rules: {name: string, rejected: number, passed: number, error: number, edited: number}[]}} Policy
 */
/**
 * @typedef {object} Cluster
 * @property {string} cluster
 * @property {number} now The server's time. The browser's clock may differ.
 * @property {number} interval
 * @property {number} stale_after
 * @property {boolean} is_partly_hidden
 * @property {boolean} memory_includes_cache
 * @property {Source[]} sources
 * @property {?Jobs} jobs
 * @property {?Nodes} nodes
 * @property {?{accounts: {name: string, cpu: ?number, memory: ?number}[]}} efficiency
 * @property {?{currency: string, has_trouble: boolean,
 *   accounts: {name: string, cost: ?number, cpu_hours: ?number, gpu_hours: ?number}[]}} billing
 * @property {?Policy} policy
 */
/**
 * @typedef {{is_hidden: boolean, first: number, step: number, known: boolean[],
 *   series: {name: string, values: (?number)[]}[],
 *   summary: {name: string, last: number, least: number, mean: number, most: number}[]}} Curves
 */

/** @param {string} path */
async function get(path) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 10000);
  const response = await fetch(`api/v1/${path}`, {signal: abort.signal}).catch(() => {
    throw new Error('stewardd does not answer');
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

/** @returns {Promise<Cluster>} */
export async function loadCluster() {
  const response = await get('cluster');
  const now = Date.parse(response.headers.get('Date') ?? '') || Date.now();
  return {...await response.json(), now: now / 1000};
}

/** @param {string} graph @param {string} period @returns {Promise<Curves>} */
export async function loadCurves(graph, period) {
  return (await get(`history?${new URLSearchParams({graph, period})}`)).json();
}
