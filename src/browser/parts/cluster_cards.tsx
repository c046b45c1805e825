// The cards that show parts of /api/v1/cluster.
import type {ComponentChildren} from 'preact';
import type {Api} from '../api';
import {counted, duration, now, number, percent} from '../format';
import {Link} from '../router';
import {useSite} from '../session';
import {HostList} from './job_table';
import {Card, Empty, Figure, Meter, Note} from './layout';
import {countsByClass, nodeClasses} from './node_map';
import {long, numeric, Table} from './table';

interface Props {
  cluster: Api['Cluster'];
}

export function isStale(cluster: Api['Cluster'], source: Api['Source']): boolean {
  // What comes from accounting is read ten times less often.
  const factor = source.name === 'efficiency' || source.name === 'associations' ? 10 : 1;
  return source.time !== null && (!source.is_up || now() - source.time > cluster.stale_after * factor);
}

/** A card for the first of its `sources`. It says so if that is missing or hidden, or if any is out of date. */
export function SourceCard<Value>({cluster, title, sources, value, children}: Props & {
  title: string, sources: string[], value: Value | null, children: (value: Value) => ComponentChildren,
}) {
  const old = cluster.sources.find((each) => sources.includes(each.name) && isStale(cluster, each));
  const source = cluster.sources.find((each) => each.name === sources[0]);
  const missing = source?.is_hidden ? 'Private on this cluster.' : 'Could not be read.';
  return <Card title={title} aside={value && old ? <b>As of {duration(now() - Number(old.time))} ago</b> : undefined}>
    {value ? <div class={old ? 'stack stale' : 'stack'}>{children(value)}</div> :
      <Empty>{source ? missing : 'Not in use on this cluster.'}</Empty>}
  </Card>;
}

const totalOf = (share: Api['Share']) => share.allocated + share.idle + share.other;

function InUse({label, shares}: {label: string, shares: Api['Share'][]}) {
  const allocated = shares.reduce((sum, share) => sum + share.allocated, 0);
  const total = shares.reduce((sum, share) => sum + totalOf(share), 0);
  return <Figure label={label} value={percent(allocated / total)} share={allocated / total}>
    {number(allocated)} of {number(total)}
  </Figure>;
}

export function Figures({cluster}: Props) {
  const {nodes, jobs} = cluster;
  const out = nodes?.list.filter((node) => !node.is_in_service) ?? [];
  return <div class={useSite().site.is_controller_up ? 'figures' : 'figures stale'}>
    {nodes && <InUse label="CPUs in use" shares={[nodes.cpus]} />}
    {nodes && nodes.gpus.length > 0 && <InUse label="GPUs in use" shares={nodes.gpus} />}
    {nodes && <Figure label="Nodes in service" value={number(nodes.list.length - out.length)}>
      of {number(nodes.list.length)}{countsByClass(out).map(({text}) => `, ${text}`)}
    </Figure>}
    {jobs && <Figure label="Jobs running" value={number(jobs.running)}>
      {[`of ${counted(jobs.users_running, 'user')}`, jobs.suspended && `${number(jobs.suspended)} suspended`,
        jobs.completing && `${number(jobs.completing)} completing`].filter(Boolean).join('; ')}
    </Figure>}
    {jobs && <Figure label="Jobs waiting" value={number(jobs.eligible)}>and {number(jobs.on_hold)} on hold</Figure>}
  </div>;
}

export function WaitReasons({cluster}: Props) {
  return <SourceCard cluster={cluster} title="Why jobs wait" sources={['jobs']} value={cluster.jobs}>{(jobs) =>
    <Table<Api['WaitReason']> rows={[...jobs.reasons].sort((one, other) => other.jobs - one.jobs)} most={6}
      keyOf={({name}) => name} empty="No job is waiting." columns={[
        long('Reason', (reason) => <>
          {reason.name} <span class="soft">{reason.meaning}</span>
          <Meter share={reason.jobs / (jobs.eligible + jobs.on_hold)} colour="amber" />
        </>),
        numeric('Jobs', (reason) => number(reason.jobs)),
      ]} />}
  </SourceCard>;
}

export function OutOfService({cluster}: Props) {
  return <SourceCard cluster={cluster} title="Out of service" sources={['nodes']} value={cluster.nodes}>{(nodes) =>
    <Table<Api['NodesOut']> rows={[...nodes.out_of_service].sort((one, other) => other.count - one.count)} most={6}
      keyOf={(group) => `${group.class} ${group.reason}`} empty="Every node is in service." columns={[
        long('Nodes', (group) => group.count > 1 ? <HostList text={group.nodes} /> :
          <Link to={{page: 'node', id: group.nodes}}>{group.nodes}</Link>),
        long('Reason', (group) => group.reason ?? nodeClasses[group.class].reason ?? 'None given'),
        {title: 'State', cell: (group) => nodeClasses[group.class].label},
        numeric('For', (group) => duration(group.since && now() - group.since)),
      ]} />}
  </SourceCard>;
}

export function Partitions({cluster}: Props) {
  const {user} = useSite();
  const used = (name: string) => {
    const cpus = cluster.nodes?.partitions.find((each) => each.name === name);
    return cpus && cpus.allocated / totalOf(cpus);
  };
  return <SourceCard cluster={cluster} title="Partitions" sources={['jobs', 'nodes']} value={cluster.jobs}>{(jobs) =>
    <Table<Api['PartitionJobs']> rows={jobs.partitions} keyOf={({name}) => name} empty="No partition can be shown."
      columns={[
        long('Partition', ({name}) => user ? <Link to={{page: 'jobs', partition: name}}>{name}</Link> : name),
        numeric('CPUs in use', ({name}) => percent(used(name))),
        numeric('Running', (each) => number(each.running)),
        jobs.suspended > 0 && numeric('Suspended', (each) => number(each.suspended)),
        numeric('Waiting', (each) => number(each.eligible)),
        numeric('On hold', (each) => number(each.on_hold)),
        numeric('Typical wait', (each) => duration(each.typical_wait)),
        numeric('Longest wait', (each) => duration(each.eligible ? each.longest_wait : null)),
      ]} />}
  </SourceCard>;
}

const byName = <Item extends {name: string}>(items?: Item[]) => new Map(items?.map((item) => [item.name, item]));

export function AccountSummary({cluster}: Props) {
  const {jobs, billing, efficiency} = cluster;
  const [live, month, day] = [byName(jobs?.accounts), byName(billing?.accounts), byName(efficiency?.accounts)];
  const names = [...new Set([...live.keys(), ...month.keys(), ...day.keys()])].sort((one, other) =>
    (month.get(other)?.cost ?? 0) - (month.get(one)?.cost ?? 0) ||
    (live.get(other)?.cpus ?? 0) - (live.get(one)?.cpus ?? 0));
  const hasCost = billing?.accounts.some(({cost}) => cost !== null);
  return <SourceCard cluster={cluster} title="Accounts" sources={['jobs', 'billing', 'efficiency']}
    value={jobs ?? billing}>{() => <>
      <Table<string> rows={names} keyOf={(name) => name} empty="No account can be shown." columns={[
        long('Account', (name) => name),
        numeric('CPUs now', (name) => number(jobs && (live.get(name)?.cpus ?? 0))),
        numeric('GPUs now', (name) => number(jobs && (live.get(name)?.gpus ?? 0))),
        efficiency && numeric('CPU efficiency', (name) => percent(day.get(name)?.cpu)),
        efficiency && numeric('Memory efficiency', (name) => percent(day.get(name)?.memory)),
        billing && numeric('CPU hours', (name) => number(month.get(name)?.cpu_hours, 1)),
        billing && numeric('GPU hours', (name) => number(month.get(name)?.gpu_hours, 1)),
        hasCost && numeric(`Cost in ${billing?.currency}`, (name) => number(month.get(name)?.cost, 2)),
      ]} />
      <Note>
        {efficiency && 'Efficiency is for the last day. '}
        {efficiency && cluster.memory_includes_cache && 'Memory includes the page cache. '}
        {billing && (hasCost ? 'Hours and cost are for this month. ' : 'Hours are for this month. ')}
        {cluster.is_partly_hidden && 'Some figures are private on this cluster.'}
      </Note>
    </>}
  </SourceCard>;
}
