import type {Api} from '../api';
import {useApi} from '../data';
import {duration, now, number, time} from '../format';
import {OutOfService, SourceCard} from '../parts/cluster_cards';
import {Badge, Card, Loaded, Note, type PageProps, Title} from '../parts/layout';
import {NodeMap} from '../parts/node_map';
import {long, numeric, Table} from '../parts/table';
import {Link, navigate} from '../router';
import {useSite} from '../session';

const nodeLink = (name: string) => <Link to={{page: 'node', id: name}}>{name}</Link>;

function Repairs({status}: {status: Api['Repairs']}) {
  const idle = (names: string[], step: string) => names.map((node) => ({node, step, cause: null, began: 0, problem: null}));
  const rows = [...status.work, ...idle(status.waiting, 'waits for a repair'), ...idle(status.quarantined, 'in quarantine')];
  return <Card title="Repairs" aside={<Badge colour={status.is_enforced ? 'green' : 'violet'}>
    {status.is_enforced ? 'On' : 'Shadow mode'}
  </Badge>}>
    <div class="stack">
      {status.breaker_tripped && <p class="notice">
        All repairs stopped at {time(status.breaker_tripped)}. To continue, run "steward fleet reset-breaker".
      </p>}
      {status.problem && <p class="notice">{status.problem}</p>}
      <Table<Api['Repair']> rows={rows} keyOf={(row) => row.node + row.step} most={6} empty="No node is in repair."
        columns={[
          {title: 'Node', cell: (row) => nodeLink(row.node)},
          long('Step', (row) => <>{row.step} <span class="soft">{row.cause}</span> <b>{row.problem}</b></>),
          numeric('For', (row) => duration(row.began ? now() - row.began : null)),
        ]} />
      {status.rolling_reboot && <Note>{status.rolling_reboot}</Note>}
    </div>
  </Card>;
}

function WorstNodes({nodes}: {nodes: Api['NodeTotals'][]}) {
  return <Card title="Worst nodes of the last 30 days">
    <Table<Api['NodeTotals']> rows={nodes} keyOf={({node}) => node} most={10} empty="No node has failed." columns={[
      long('Node', (row) => <>{nodeLink(row.node)} <span class="soft">{row.reason}</span></>),
      numeric('Failures', (row) => number(row.failures)),
      numeric('Out of service', (row) => duration(row.seconds_out)),
      numeric('Jobs lost', (row) => number(row.jobs_lost)),
      numeric('GPU errors', (row) => number(row.xids)),
      numeric('Reboots', (row) => number(row.reboots)),
    ]} />
  </Card>;
}

export function Nodes({query}: PageProps) {
  const {site, user} = useSite();
  const loading = useApi<'Cluster'>('cluster');
  const showsRepairs = site.has_fleet && !!user?.is_operator;
  const repairs = useApi<'Repairs'>(showsRepairs && 'repairs');
  const {partition = ''} = query;
  const open = (event: Event) => {
    event.preventDefault();
    navigate({page: 'node', id: String(new FormData(event.currentTarget as HTMLFormElement).get('id')).trim()});
  };
  return <>
    <Title text="Nodes">
      <form class="row" role="search" onSubmit={open}>
        <input name="id" required aria-label="Go to node" placeholder="Go to node" autocapitalize="off" />
      </form>
      <select id="partition" aria-label="Partition" value={partition}
        onChange={(event) => navigate({page: 'nodes', partition: event.currentTarget.value}, true)}>
        <option value="">All partitions</option>
        {loading.value?.nodes?.partitions.map(({name}) => <option key={name}>{name}</option>)}
      </select>
    </Title>
    <Loaded from={loading}>{(cluster) => <>
      <SourceCard cluster={cluster} title="Map" sources={['nodes']} value={cluster.nodes}>{({list}) =>
        <NodeMap nodes={list.filter((node) => !partition || node.partitions.includes(partition))} />}
      </SourceCard>
      <div class="pairs">
        <OutOfService cluster={cluster} />
        {showsRepairs && <Loaded from={repairs}>{(status) => <Repairs status={status} />}</Loaded>}
      </div>
      {repairs.value && <WorstNodes nodes={repairs.value.worst} />}
    </>}</Loaded>
  </>;
}
