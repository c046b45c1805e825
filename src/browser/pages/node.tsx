import type {Api} from '../api';
import {useApi} from '../data';
import {number, percent, size, time, words} from '../format';
import {Action} from '../parts/action';
import {useJobSearch} from '../parts/job_search';
import {JobTable} from '../parts/job_table';
import {Badge, Card, Choices, Facts, Figure, Loaded, type PageProps, Title} from '../parts/layout';
import {nodeClasses} from '../parts/node_map';
import {long, Table} from '../parts/table';
import {Link} from '../router';
import {useSite} from '../session';

function Summary({answer}: {answer: Api['Node']}) {
  const {node} = answer;
  const {colour, label} = nodeClasses[node.class];
  const cpus = node.allocated_cpus / node.cpus;
  const memory = node.allocated_memory / node.memory;
  return <>
    <Card>
      <div class="stack">
        <p><Badge colour={colour}>{words(label)}</Badge> {node.reason}</p>
        <Facts facts={[['State in Slurm', node.state], ['Since', node.since && time(node.since)],
          ['Partitions', node.partitions.join(', ')], ['Features', answer.features?.replaceAll(',', ', ')],
          ['Devices', answer.gres?.replaceAll('),', '), ')], ['Booted', answer.boot_time && time(answer.boot_time)]]} />
      </div>
    </Card>
    <div class="figures">
      <Figure label="CPUs allocated" value={percent(cpus)} share={cpus}>{node.allocated_cpus} of {node.cpus}</Figure>
      <Figure label="Memory allocated" value={percent(memory)} share={memory}>
        {size(node.allocated_memory)} of {size(node.memory)}
      </Figure>
      <Figure label="Load" value={number(node.load, 1)} share={node.load && node.load / node.cpus} />
    </div>
  </>;
}

function Timeline({events, days}: {events: Api['NodeEvent'][], days: string}) {
  const colourOf = ({event, is_fault}: Api['NodeEvent']) => {
    if (is_fault || event === 'down' || event === 'lost_job') return 'red';
    return ({resume: 'green', drain: 'amber', repair: 'blue'} as const)[event] ?? 'grey';
  };
  return <Card title="Timeline" aside={<Choices label="Period" name="days" current={days}
    choices={[['7', 'Week'], ['30', 'Month'], ['365', 'Year']]} />}>
    <Table<Api['NodeEvent']> rows={events} keyOf={(each) => events.length - events.indexOf(each)}
      empty="Nothing has happened in this time." columns={[
        {title: 'Time', cell: (each) => time(each.time)},
        {title: 'Event', cell: (each) => <Badge colour={colourOf(each)}>{words(each.event)}</Badge>},
        long('Details', (each) => <>{each.text} {each.user && <span class="soft">by {each.user}</span>}</>),
      ]} />
  </Card>;
}

function NodeJobs({node}: {node: string}) {
  const {site} = useSite();
  const running = useApi<'JobList'>('jobs', {node, limit: 500});
  const ended = useJobSearch(site.has_accounting && {list: 'history', node}, 10);
  return <>
    <Card title="Jobs now">
      <Loaded from={running}>{(list) =>
        <JobTable list={list} showsUser most={10} empty="No job that you may see is on this node." />}
      </Loaded>
    </Card>
    {site.has_accounting && <Card title="Recently ended"
      aside={<Link to={{page: 'jobs', list: 'history', node}}>History</Link>}>
      <Loaded from={ended}>{(list) =>
        <JobTable list={list} isHistory showsUser
          empty={ended.isSearching ? 'Searching…' : `None that you may see, back to ${time(list.back_to)}.`} />}
      </Loaded>
    </Card>}
  </>;
}

export function Node({query}: PageProps) {
  const {user} = useSite();
  const {id: name = '', days = '30'} = query;
  const path = `nodes/${encodeURIComponent(name)}`;
  const loading = useApi<'Node'>(path, {days});
  return <>
    <Title text={`Node ${name}`}>
      {user?.is_administrator && loading.value && <>
        <Action label="Drain" path={`${path}/drain`} question={`Drain node ${name}?`} asksReason isDangerous />
        {loading.value.can_resume &&
          <Action label="Resume" path={`${path}/resume`} question={`Return node ${name} to service?`} asksReason />}
      </>}
    </Title>
    <Loaded from={loading}>{(answer) => <>
      <Summary answer={answer} />
      {answer.timeline && <Timeline events={answer.timeline} days={days} />}
      {user && <NodeJobs node={name} />}
    </>}</Loaded>
  </>;
}
