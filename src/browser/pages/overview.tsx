import type {Api} from '../api';
import {useApi} from '../data';
import {AccountSummary, Figures, isStale, OutOfService, Partitions, SourceCard, WaitReasons}
  from '../parts/cluster_cards';
import {graphs, HistoryGraph, periods} from '../parts/history_graph';
import {Choices, Loaded, type PageProps, Title, UnknownPage} from '../parts/layout';
import {NodeMap} from '../parts/node_map';

function noticesOf(cluster: Api['Cluster']): string[] {
  // The controller has a notice of its own on every page.
  const failing = cluster.sources.filter((source) => !['jobs', 'nodes', 'scheduler'].includes(source.name) &&
    !source.is_hidden && (!source.is_up || isStale(cluster, source)));
  return [
    failing.length > 0 && `Cannot be read now: ${failing.map(({name}) => name).join(', ')}. stewardd's log says why.`,
    cluster.policy && cluster.policy.state !== 'current' && 'The submit policy\'s files are broken. Run "steward check".',
    cluster.billing?.has_trouble && 'Billing has a problem. Run "steward bill status".',
  ].flatMap((text) => text || []);
}

export function Overview({query}: PageProps) {
  const loading = useApi<'Cluster'>('cluster');
  const {period = 'hour'} = query;
  if (!periods.has(period)) return <UnknownPage />;
  return <>
    <Title text="Overview" />
    <Loaded from={loading}>{(cluster) => <>
      {noticesOf(cluster).map((text) => <p key={text} class="notice">{text}</p>)}
      <Figures cluster={cluster} />
      <SourceCard cluster={cluster} title="Nodes" sources={['nodes']} value={cluster.nodes}>{({list}) =>
        <NodeMap nodes={list} />}
      </SourceCard>
      <div class="pairs"><WaitReasons cluster={cluster} /><OutOfService cluster={cluster} /></div>
      <div class="bar" id="history">
        <h2>History</h2>
        <Choices label="Period" name="period" choices={periods} current={period} also={{page: 'overview'}} />
      </div>
      <div class="thirds">
        {[...graphs.keys()].map((metric) => <HistoryGraph key={metric} metric={metric} period={period} />)}
      </div>
      <Partitions cluster={cluster} />
      <AccountSummary cluster={cluster} />
    </>}</Loaded>
  </>;
}
