import type {Api} from '../api';
import {duration, money, now, number, percent, time, unknown, words} from '../format';
import {Link} from '../router';
import {useSite} from '../session';
import {Badge, type Colour, Meter} from './layout';
import {long, numeric, Table} from './table';

type Job = Api['ListedJob'];

export function colourOfState(state: string): Colour {
  if (state === 'COMPLETED') return 'green';
  if (['RUNNING', 'CONFIGURING', 'COMPLETING'].includes(state)) return 'blue';
  if (['PENDING', 'SUSPENDED'].includes(state)) return 'amber';
  return ['CANCELLED', 'REQUEUED', 'RESIZING'].includes(state) ? 'grey' : 'red';
}

export const StateBadge = ({state}: {state: string}) =>
  <Badge colour={colourOfState(state)}>{state === 'PENDING' ? 'Waiting' : words(state)}</Badge>;

/** A line may break after each comma. */
export const HostList = ({text}: {text: string}) => <>{text.split(/(?<=,)/).map((part) => <>{part}<wbr /></>)}</>;

export const expectedStart = (seconds: number | null) =>
  seconds !== null && `Expected start: ${seconds < now() + 60 ? 'at any moment' : time(seconds)}.`;

/** A warning for a page of the history, for example while slurmdbd is down. */
export const missingJobs = (list: Api['JobList'], interval: number) =>
  list.back_to !== null && now() - list.as_of > 3 * interval + 60 &&
  'stewardd has not read all of Slurm\'s accounting yet, so the latest jobs may be missing.';

function Progress({job}: {job: Job}) {
  if (job.start === null) return <>{job.explanation} <b>{expectedStart(job.expected_start)}</b></>;
  return <>
    {duration(job.elapsed_seconds)}{job.limit_seconds && ` of ${duration(job.limit_seconds)}`}
    <span class="soft"> on <HostList text={job.nodes ?? unknown} /></span>
    {job.limit_seconds && <Meter share={job.elapsed_seconds / job.limit_seconds} />}
  </>;
}

function JobName({job}: {job: Job}) {
  const id = job.array_id !== null && !/_\d+$/.test(job.job) ? job.array_id : job.job;
  return <Link to={{page: 'job', id, submit: job.end && job.submit}}>
    <HostList text={job.job === String(job.array_id) ? `${job.job}_*` : job.job} />{' '}
    <span class="name" title={job.name}>{job.name}</span>
  </Link>;
}

export function JobTable({list, isHistory, showsUser, empty, most = 1000}:
    {list: Api['JobList'], isHistory?: boolean, showsUser?: boolean, empty: string, most?: number}) {
  const {currency} = useSite().site;
  const has = (key: keyof Job) => list.jobs.some((job) => job[key] !== null);
  return <Table<Job> rows={list.jobs} keyOf={(job) => `${job.job_id} ${job.submit}`} empty={empty} most={most} columns={[
    long('Job', (job) => <JobName job={job} />),
    {title: 'State', cell: (job) => <StateBadge state={job.state} />},
    showsUser && {title: 'User', cell: (job) => job.user ?? unknown},
    has('account') && {title: 'Account', cell: (job) => job.account ?? unknown},
    {title: 'Partition', cell: (job) => <HostList text={job.partition ?? unknown} />},
    numeric('CPUs', (job) => number(job.cpus)),
    has('gpus') && numeric('GPUs', (job) => number(job.gpus)),
    !isHistory && long('Progress', (job) => <Progress job={job} />),
    isHistory && numeric('Ended', (job) => time(job.end)),
    isHistory && numeric('Ran', (job) => duration(job.start && job.elapsed_seconds)),
    has('cpu_efficiency') && numeric('CPU use', (job) => percent(job.cpu_efficiency)),
    has('gpu_efficiency') && numeric('GPU use', (job) => percent(job.gpu_efficiency)),
    has('cost') && numeric('Cost', (job) => money(job.cost, currency)),
  ]} />;
}
