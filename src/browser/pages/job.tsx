import {useEffect, useState} from 'preact/hooks';
import {useApi} from '../data';
import {now, words} from '../format';
import {Action} from '../parts/action';
import {ArrayReport} from '../parts/array_report';
import {JobReport} from '../parts/job_report';
import {Loaded, type PageProps, Title} from '../parts/layout';

export function Job({query}: PageProps) {
  const id = query.id ?? '';
  const path = `jobs/${encodeURIComponent(id)}`;
  const [isSettled, setSettled] = useState(false);
  const loading = useApi<'Job'>(path, {submit: query.submit}, isSettled);
  const first = loading.value?.reports[0];
  // The cost and the agents' last figures arrive some minutes after the end.
  const hasSettled = loading.value?.reports.every(({end}) => end !== null && end < now() - 600) ?? false;
  useEffect(() => setSettled(hasSettled), [hasSettled]);
  const kind = first?.kind === 'array' ? 'Array' : 'Job';
  const subject = first?.kind === 'array' ? `all tasks of array ${id}` : `job ${id}`;
  const warningFor = (action: string) => action === 'cancel' && id.includes('+') ?
    ' Slurm may cancel its other components too.' : '';
  return <>
    <Title text={`${kind} ${id}`} note={first?.name}>
      {loading.value?.actions.map((action) => <Action key={action} label={`${words(action)} ${kind.toLowerCase()}`}
        path={`${path}/${action}`} question={`${words(action)} ${subject}?${warningFor(action)}`}
        isDangerous={action === 'cancel'} />)}
    </Title>
    <Loaded from={loading}>{({warning, reports, series}) => <>
      {warning && <p class="notice">{warning}</p>}
      {reports.map((report) => <div key={report.job} class="stack">
        {reports.length > 1 && <h2>Component {report.job}</h2>}
        {report.kind === 'array' ? <ArrayReport array={report} /> : <JobReport job={report} series={series} />}
      </div>)}
    </>}</Loaded>
  </>;
}
