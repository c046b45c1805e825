import {countsByClass} from './node_map.js';
import {card, counted, duration, element, empty, meter, number, percent, soft, table} from './parts.js';

/** @typedef {import('./api.js').Cluster} Cluster */
/** @typedef {import('./api.js').Share} Share */

/** @param {string} text */
const figure = (text) => element('p', {class: 'figure'}, text);

/** @param {Share} share */
const totalOf = (share) => share.allocated + share.idle + share.other;

/** @param {Share[]} shares */
function inUse(shares) {
  const allocated = shares.reduce((sum, share) => sum + share.allocated, 0);
  const total = shares.reduce((sum, share) => sum + totalOf(share), 0);
  return [figure(percent(allocated / total)), meter(allocated / total), soft(`${number(allocated)} of ${number(total)}`)];
}

/** @param {Cluster} cluster */
export function figures(cluster) {
  const {nodes, jobs} = cluster;
  return element('div', {class: 'figures'},
    card(cluster, 'CPUs in use', 'nodes', nodes, (all) => inUse([all.cpus])),
    ...nodes?.gpus.length ? [card(cluster, 'GPUs in use', 'nodes', nodes, (all) => inUse(all.gpus))] : [],
    card(cluster, 'Nodes in service', 'nodes', nodes, ({list}) => {
      const out = list.filter((node) => !node.is_in_service);
      return [figure(`${number(list.length - out.length)} of ${number(list.length)}`),
        soft(countsByClass(out).map(({text}) => text).join(', ') || 'none drained or down')];
    }),
    card(cluster, 'Jobs running', 'jobs', jobs, (all) => [
      figure(number(all.running)),
      soft([`of ${counted(all.users_running, 'user')}`, all.suspended && `${number(all.suspended)} suspended`,
        all.completing && `${number(all.completing)} completing`].filter(Boolean).join('; '))]),
    card(cluster, 'Jobs waiting', 'jobs', jobs, (all) => [
      figure(number(all.eligible)), soft(`and ${number(all.on_hold)} on hold`)]));
}

/** @param {Cluster} cluster */
export function reasons(cluster) {
  return card(cluster, 'Why jobs wait', 'jobs', cluster.jobs, (jobs) => {
    const rows = [...jobs.reasons].sort((one, other) => other.jobs - one.jobs).map((reason) => [
      element('div', {}, reason.name, soft(reason.meaning), meter(reason.jobs / (jobs.eligible + jobs.on_hold))),
      number(reason.jobs)]);
    return [rows.length ? table('Reasons', ['Reason', '#Jobs'], rows) : empty('No job is waiting.')];
  });
}

/** @param {Cluster} cluster */
export function partitions(cluster) {
  return card(cluster, 'Partitions', 'jobs', cluster.jobs, (jobs) => {
    const hasSuspended = jobs.suspended > 0;
    const rows = jobs.partitions.map((each) => {
      const cpus = cluster.nodes?.partitions.find(({name}) => name === each.name);
      return [each.name, percent(cpus && cpus.allocated / totalOf(cpus)), number(each.running),
        ...hasSuspended ? [number(each.suspended)] : [], number(each.eligible), number(each.on_hold),
        duration(each.typical_wait), duration(each.eligible ? each.longest_wait : null)];
    });
    const headings = ['Partition', '#CPUs in use', '#Running', ...hasSuspended ? ['#Suspended'] : [], '#Waiting', '#On hold',
      '#Typical wait', '#Longest wait'];
    return [rows.length ? table('Partitions', headings, rows) : empty('No partition can be shown.')];
  }, ['nodes']);
}

/** @param {Cluster} cluster */
export function accounts(cluster) {
  const {jobs, billing, efficiency} = cluster;
  return card(cluster, 'Accounts', 'jobs', jobs ?? billing, () => {
    const names = new Set([jobs, billing, efficiency].flatMap((source) => source?.accounts.map(({name}) => name) ?? []));
    const all = [...names].map((name) => ({
      name,
      now: jobs?.accounts.find((each) => each.name === name),
      month: billing?.accounts.find((each) => each.name === name),
      day: efficiency?.accounts.find((each) => each.name === name),
    })).sort((one, other) =>
      (other.month?.cost ?? 0) - (one.month?.cost ?? 0) || (other.now?.cpus ?? 0) - (one.now?.cpus ?? 0));
    if (all.length === 0) return [empty(cluster.is_partly_hidden ? 'Accounts are private, or no account is in use.' : 'No account is in use.')];
    const hasCost = all.some(({month}) => typeof month?.cost === 'number');
    const headings = ['Account', '#CPUs now', '#GPUs now', ...efficiency ? ['#CPU efficiency', '#Memory efficiency'] : [],
      ...billing ? ['#CPU hours', '#GPU hours'] : [], ...hasCost ? [`#Cost ${billing?.currency}`] : []];
    const rows = all.map(({name, now, month, day}) => [
      name, number(jobs && (now?.cpus ?? 0)), number(jobs && (now?.gpus ?? 0)),
      ...efficiency ? [percent(day?.cpu), percent(day?.memory)] : [],
      ...billing ? [number(month?.cpu_hours, 1), number(month?.gpu_hours, 1)] : [],
      ...hasCost ? [number(month?.cost, 2)] : []]);
    const notes = [efficiency && 'Efficiency is for the last day.',
      efficiency && cluster.memory_includes_cache && 'Memory includes the page cache.',
      billing && (hasCost ? 'Hours and cost are for this month.' : 'Hours are for this month; "steward bill" shows your costs.'),
      cluster.is_partly_hidden && 'Some figures are private on this cluster.'];
    return [table('Accounts', headings, rows), soft(notes.filter(Boolean).join(' '))];
  }, ['billing', 'efficiency']);
}

/** @param {Cluster} cluster */
export function policy(cluster) {
  return card(cluster, 'Submit policy', 'policy', cluster.policy, (counts) => {
    const rows = [...counts.rules].sort((one, other) => other.rejected - one.rejected).map((rule) =>
      [rule.name, number(rule.rejected), number(rule.edited), number(rule.error), number(rule.passed)]);
    return [
      rows.length ? table('Rules', ['Rule', '#Rejected', '#Changed', '#Errors', '#Passed'], rows) : empty('No rule has seen a job yet.'),
      soft(`${number(counts.reject)} of ${counted(counts.accept + counts.reject, 'request')} refused in the last ` +
        `${duration(cluster.now - counts.since)}. A rule that only warns counts what it would have rejected.`)];
  });
}
