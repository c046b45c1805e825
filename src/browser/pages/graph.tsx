import {graphs, HistoryGraph, periods} from '../parts/history_graph';
import {Choices, type PageProps, Title, UnknownPage} from '../parts/layout';

/** One of the overview's graphs: for every period, or large for one. */
export function Graph({query}: PageProps) {
  const {metric = '', period} = query;
  const graph = graphs.get(metric);
  if (!graph || (period && !periods.has(period))) return <UnknownPage />;
  return <>
    <Title text={graph.title}>
      <Choices label="Period" name="period" choices={[['', 'All'], ...periods]} current={period ?? ''} />
    </Title>
    {period ? <div class="large"><HistoryGraph metric={metric} period={period} isDetail /></div> : <div class="pairs">
      {[...periods.keys()].map((each) => <HistoryGraph key={each} metric={metric} period={each} isDetail />)}
    </div>}
  </>;
}
