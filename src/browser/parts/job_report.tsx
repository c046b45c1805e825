import type {Api} from '../api';
import {counted, duration, money, number, percent, size, time, unknown} from '../format';
import {Link} from '../router';
import {JobGraphs} from './job_graphs';
import {expectedStart, HostList, StateBadge} from './job_table';
import {Card, Facts, Figure, Note} from './layout';
import {long, numeric, Table} from './table';

export function Advice({lines}: {lines: string[]}) {
  return lines.length > 0 && <div class="advice">
    <h2>Next time</h2>
    {lines.map((line) => <p key={line}>{line}</p>)}
  </div>;
}

export const ownerFacts = ({user, account, partition}: Api['JobReport'] | Api['ArrayReport']) =>
  [['User', user], ['Account', account], ['Partition', partition]] as [string, string | null][];

function Efficiency({label, share, of}: {label: string, share: number | null | undefined, of: string}) {
  const colour = share == null || share >= 0.5 ? 'green' : share < 0.25 ? 'red' : 'amber';
  return <Figure label={label} value={percent(share)} share={share} colour={colour}>{of}</Figure>;
}

function Figures({run}: {run: Api['Run']}) {
  return <div class="figures">
    <Efficiency label="CPU use" share={run.cpu_efficiency} of={`of ${counted(run.cpus, 'CPU')}`} />
    <Efficiency label="Memory use" share={run.memory_efficiency}
      of={`${run.memory_used === null ? '' : size(run.memory_used)} of ${size(run.memory_reserved)}`} />
    {run.gpus > 0 &&
      <Efficiency label="GPU use" share={run.measurement?.all_gpus?.busy} of={`of ${counted(run.gpus, 'GPU')}`} />}
    <Figure label="Time" value={duration(run.elapsed_seconds)}
      share={run.limit_seconds && run.elapsed_seconds / run.limit_seconds}>
      {run.limit_seconds && `of ${duration(run.limit_seconds)}`}
    </Figure>
    {run.cost !== null && <Figure label="Cost" value={money(run.cost, run.currency)} />}
  </div>;
}

const NodesOfRun = ({nodes}: {nodes: string}) =>
  /[[,]/.test(nodes) ? <HostList text={nodes} /> : <Link to={{page: 'node', id: nodes}}>{nodes}</Link>;

function Gpus({gpus}: {gpus: Api['OneGpu'][]}) {
  const has = (key: keyof Api['OneGpu']) => gpus.some((gpu) => gpu[key] !== null);
  return <Card title="GPUs">
    <Table<Api['OneGpu']> rows={gpus} keyOf={(gpu) => `${gpu.node} ${gpu.id}`} empty="" columns={[
      long('GPU', (gpu) => <>{gpu.node}:{gpu.id} <span class="soft">{gpu.model}{gpu.shared && ', shared'}</span></>),
      numeric('Busy', (gpu) => percent(gpu.busy)),
      has('sm') && numeric('SMs', (gpu) => percent(gpu.sm)),
      has('tensor') && numeric('Tensor cores', (gpu) => percent(gpu.tensor)),
      numeric('Memory', (gpu) => `${size(gpu.memory_used)} of ${size(gpu.memory_size)}`),
      has('joules') && numeric('kWh', (gpu) => number(gpu.joules && gpu.joules / 3.6e6, 2)),
    ]} />
  </Card>;
}

function Runs({runs}: {runs: Api['Run'][]}) {
  return <Card title="Runs">
    <Table<Api['Run']> rows={runs} keyOf={(run) => run.submit ?? 0} empty="" columns={[
      long('Started', (run) => <>{time(run.start)} <span class="soft">{run.explanation}</span></>),
      {title: 'State', cell: (run) => <StateBadge state={run.state} />},
      {title: 'Nodes', cell: ({nodes}) => nodes ? <NodesOfRun nodes={nodes} /> : unknown},
      numeric('Ran', (run) => duration(run.elapsed_seconds)),
      numeric('CPU use', (run) => percent(run.cpu_efficiency)),
      runs.some(({cost}) => cost !== null) && numeric('Cost', (run) => money(run.cost, run.currency)),
    ]} />
  </Card>;
}

function NodeEvents({faults}: {faults: Api['NodeFault'][]}) {
  return <Card title="Faults of its nodes while it ran">
    <Table<Api['NodeFault']> rows={faults} keyOf={(fault) => faults.indexOf(fault)} empty="" most={5} columns={[
      long('Event', (fault) => <>Node <NodesOfRun nodes={fault.node} /> {fault.text}.</>),
      numeric('Time', (fault) => time(fault.time)),
    ]} />
  </Card>;
}

export function JobReport({job, series}: {job: Api['JobReport'], series: Api['RunSeries'][]}) {
  const runs = [job, ...[...job.earlier_runs].reverse()];
  const faults = runs.flatMap((run) => run.node_faults);
  const gpus = job.measurement?.gpus ?? [];
  const graphs = runs.flatMap((run) =>
    series.filter((each) => each.job === job.job && each.start === run.start).map((each) => ({run, each})));
  const explanation = [job.explanation, job.start === null && expectedStart(job.expected_start)].filter(Boolean);
  return <>
    <Card>
      <div class="stack">
        <p><StateBadge state={job.state} /> {explanation.join(' ')}</p>
        <Facts facts={[...ownerFacts(job),
          ['Nodes', job.nodes && <NodesOfRun nodes={job.nodes} />],
          ['Asks for', job.start === null && [counted(job.cpus, 'CPU'), job.gpus && counted(job.gpus, 'GPU'),
            job.memory_reserved && size(job.memory_reserved), job.limit_seconds && duration(job.limit_seconds),
          ].filter(Boolean).join(', ')],
          ['Submitted', time(job.submit)],
          ['Started', job.start && time(job.start)],
          ['Ended', job.end && time(job.end)],
          ['Exit code', job.exit_code !== null && String(job.exit_code)],
          ['Array', job.job.includes('_') &&
            <Link to={{page: 'job', id: job.job.split('_')[0]}}>{job.job.split('_')[0]}</Link>],
        ]} />
        {job.note && <Note>{job.note}</Note>}
      </div>
    </Card>
    {job.start !== null && <Figures run={job} />}
    <Advice lines={job.advice} />
    {faults.length > 0 && <NodeEvents faults={faults} />}
    {graphs.map(({run, each}) => <div key={each.start} class="stack">
      {runs.length > 1 && <h2>The run that started at {time(run.start)}</h2>}
      <JobGraphs series={each} run={run} />
    </div>)}
    {gpus.length > 0 && <Gpus gpus={gpus} />}
    {runs.length > 1 && <Runs runs={runs} />}
  </>;
}
