import type {Api} from '../api';
import {duration, money, number, percent, size, time} from '../format';
import {Link} from '../router';
import {Advice, ownerFacts} from './job_report';
import {colourOfState, HostList, StateBadge} from './job_table';
import {Card, Facts, Note} from './layout';
import {long, numeric, Table} from './table';

type Spread = [label: string, spread: Api['Spread'] | null, format: (value: number) => string];
const queueStates = ['PENDING', 'RUNNING', 'SUSPENDED', 'COMPLETING', 'CONFIGURING', 'REQUEUED', 'REQUEUE_HOLD',
  'SPECIAL_EXIT'];

export function ArrayReport({array}: {array: Api['ArrayReport']}) {
  const states = Object.entries(array.states);
  const spreads: Spread[] = [['Time', array.elapsed_seconds, duration], ['Memory', array.memory_used, size],
    ['CPU use', array.cpu_efficiency, percent], ['Memory use', array.memory_efficiency, percent],
    ['GPU use', array.gpu_efficiency, percent]];
  const of = (key: keyof Api['Spread']) => ([, spread, format]: Spread) => spread && format(spread[key]);
  return <>
    <Card>
      <div class="stack">
        <div class="parts">
          {states.map(([state, {count}]) => <span key={state} class={colourOfState(state)} style={{flexGrow: count}} />)}
        </div>
        <Facts facts={[...ownerFacts(array), ['Tasks', number(array.task_count)], ['Submitted', time(array.submit)],
          ['Started', array.start && time(array.start)], ['Ended', array.end && time(array.end)],
          ['Requeued', array.requeued && <HostList text={array.requeued} />],
          ['Cost', array.cost !== null && money(array.cost, array.currency)]]} />
      </div>
    </Card>
    <Advice lines={array.advice} />
    <div class="pairs">
      <Card title="Tasks">
        <Table<[string, Api['Tasks']]> rows={states} keyOf={([state]) => state} empty="" columns={[
          {title: 'State', cell: ([state]) => <StateBadge state={state} />},
          numeric('Count', ([state, {count}]) => <Link to={{page: 'jobs', array: array.job, state,
            list: queueStates.includes(state) ? null : 'history'}}>{number(count)}</Link>),
          long('Indices', ([, {tasks}]) => tasks.length < 200 ? <HostList text={tasks} /> :
            <details><summary>Show all</summary><HostList text={tasks} /></details>),
        ]} />
      </Card>
      <Card title="Tasks that have ended">
        <Table<Spread> rows={spreads.filter(([, spread]) => spread)} keyOf={([label]) => label}
          empty={array.end && !array.start ? 'No task ran.' : 'None yet.'}
          columns={[long('Figure', ([label]) => label), numeric('Least', of('least')), numeric('Median', of('median')),
            numeric('Most', of('most'))]} />
        {array.memory_includes_cache && <Note>Memory includes the page cache.</Note>}
      </Card>
    </div>
    <Card title="Outliers">
      <Table<Api['Outlier']> rows={array.outliers} keyOf={({job}) => job} empty="No task stands out." columns={[
        long('Task', ({job, remark}) => <><Link to={{page: 'job', id: job}}>{job}</Link> <b>{remark}</b></>),
        {title: 'State', cell: ({state}) => <StateBadge state={state} />},
        {title: 'Nodes', cell: ({nodes}) => <HostList text={nodes ?? ''} />},
        numeric('Ran', (task) => duration(task.elapsed_seconds)),
        numeric('Memory', (task) => size(task.memory_used)),
        numeric('CPU use', (task) => percent(task.cpu_efficiency)),
      ]} />
    </Card>
  </>;
}
