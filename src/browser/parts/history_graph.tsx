// The six graphs of GenomeDK's dashboard, under their names there.
import type {Api} from '../api';
import {useApi} from '../data';
import {compact, number, words} from '../format';
import {Link} from '../router';
import {Chart} from './chart';
import {Card, type Colour, Empty, Loaded} from './layout';
import {nodeClasses} from './node_map';
import {type Line, seriesColour} from './plot';
import {long, numeric, Table} from './table';

type Style = [name: string, label: string, colour: Colour, style?: Line['style']];

const queueStyles: Style[] = [['running', 'Running', 'green'], ['pending', 'Waiting', 'amber'],
  ['onhold', 'On hold', 'blue'], ['suspended', 'Suspended', 'violet']];

export const graphs = new Map<string, {title: string, styles: Style[], others?: Line['style'], hasFractions?: true}>([
  ['slurm_jobs_current', {title: 'Jobs', styles: queueStyles}],
  ['slurm_nodes', {title: 'Nodes by state',
    styles: Object.entries(nodeClasses).map(([kind, {label, colour}]) => [kind, words(label), colour, 'stacked'])}],
  ['slurm_user_cores', {title: 'CPUs by user', others: 'stacked',
    styles: [[':others', 'Others', 'grey', 'stacked'], [':total', 'In service', 'red', 'dashed']]}],
  ['slurm_hours_maxwait', {title: 'Longest wait by partition, in hours', styles: [], hasFractions: true}],
  ['slurm_users_current', {title: 'Users with jobs', styles: queueStyles}],
  ['slurm_sdiag_jobs', {title: 'Jobs since Slurm\'s daily reset', styles: [
    ['completed', 'Completed', 'green', 'stacked'], ['failed', 'Failed', 'red', 'stacked'],
    ['cancelled', 'Cancelled', 'amber', 'stacked'], ['submitted', 'Submitted', 'blue'],
    ['started', 'Started', 'violet']]}],
]);

export const periods = new Map([['hour', 'Hour'], ['2hr', '2 h'], ['4hr', '4 h'], ['day', 'Day'], ['week', 'Week'],
  ['month', 'Month'], ['year', 'Year']]);

function linesOf(curves: Api['Curves']): Line[] {
  const {styles = [], others} = graphs.get(curves.graph) ?? {};
  const named = curves.series.filter(({name}) => !styles.some(([known]) => known === name));
  return [
    ...named.map(({name, values}, index) => ({label: name, colour: seriesColour(index), style: others, values})),
    ...styles.flatMap(([known, label, colour, style]) =>
      curves.series.filter(({name}) => name === known).map(({values}) => ({label, colour, style, values}))),
  ];
}

/** Every user has a row here, also those that the graph adds up as "Others". */
function Summary({curves}: {curves: Api['Curves']}) {
  const styles = graphs.get(curves.graph)?.styles ?? [];
  const place = (name: string) => styles.findIndex(([known]) => known === name);
  const rows = [...curves.summary].sort((one, other) => place(one.name) - place(other.name) || other.mean - one.mean);
  return <Table<Api['CurveSummary']> rows={rows} keyOf={({name}) => name} empty="" columns={[
    long('Series', ({name}) => styles[place(name)]?.[1] ?? name),
    numeric('Last', (row) => number(row.last, 1)),
    numeric('Min', (row) => number(row.least, 1)),
    numeric('Mean', (row) => number(row.mean, 1)),
    numeric('Max', (row) => number(row.most, 1)),
  ]} />;
}

/** Without `isDetail`, its heading leads to the same graph for all periods. */
export function HistoryGraph({metric, period, isDetail}: {metric: string, period: string, isDetail?: boolean}) {
  const graph = graphs.get(metric);
  const loading = useApi<'Curves'>('history', {graph: metric, period}, ['week', 'month', 'year'].includes(period));
  const heading = isDetail ? periods.get(period) : graph?.title;
  return <Card title={<Link to={{page: 'detail', metric, period: isDetail ? period : null}}>{heading}</Link>}>
    <div class="graph">
      <Loaded from={loading}>{(curves) => {
        if (curves.is_hidden) return <Empty>Private on this cluster.</Empty>;
        if (!curves.known.includes(true)) return <Empty>Nothing was recorded in this period.</Empty>;
        return <>
          <Chart label={graph?.title ?? ''} lines={linesOf(curves)} format={(value) => number(value, 1)}
            times={curves.known.map((_, index) => curves.first + index * curves.step)}
            axis={{format: compact, steps: graph?.hasFractions ? undefined : 'whole'}} />
          {isDetail && <Summary curves={curves} />}
        </>;
      }}</Loaded>
    </div>
  </Card>;
}
