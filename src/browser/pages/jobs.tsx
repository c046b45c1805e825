import {type Api, get, type Query} from '../api';
import {counted, dateOf, time} from '../format';
import {useJobSearch} from '../parts/job_search';
import {JobTable, missingJobs} from '../parts/job_table';
import {Card, Choices, Loaded, type PageProps, Title} from '../parts/layout';
import {Link, navigate} from '../router';
import {useSite} from '../session';

const queueStates = {'RUNNING': 'Running', 'PENDING': 'Waiting', 'SUSPENDED': 'Suspended', 'COMPLETING': 'Completing'};
const pastStates = {'COMPLETED': 'Completed', 'FAILED,TIMEOUT,OUT_OF_MEMORY,NODE_FAIL': 'Any failure',
  'FAILED': 'Failed', 'TIMEOUT': 'Timeout', 'OUT_OF_MEMORY': 'Out of memory', 'NODE_FAIL': 'Node fail',
  'CANCELLED': 'Cancelled'};
const textFields = {name: 'Name or id', user: 'User', account: 'Account', partition: 'Partition', node: 'Node'};

function SearchForm({query, isHistory}: PageProps & {isHistory: boolean}) {
  const search = async (event: Event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const fields: Query = Object.fromEntries([...form].map(([name, value]) => [name, String(value).trim()]));
    const id = String(fields.name);
    // A job's name may be a number too.
    const isId = /^\d+([_+]\d+)?$/.test(id) && await get(`jobs/${encodeURIComponent(id)}`).then(() => true, () => false);
    if (isId) navigate({page: 'job', id});
    else navigate({page: 'jobs', list: query.list, array: query.array, ...fields}, true);
  };
  // A refresh must not undo what is being typed, so the address sets a field only when it changes.
  const initial = (name: string) => (field: HTMLInputElement | HTMLSelectElement | null) => {
    const value = query[name] ?? '';
    if (field && field.dataset.address !== value) field.value = field.dataset.address = value;
  };
  return <form class="search" role="search" onSubmit={search}>
    {Object.entries(textFields).map(([name, label]) => <label key={name}>{label}
      <input id={`search-${name}`} name={name} ref={initial(name)} autocapitalize="off" spellcheck={false} />
    </label>)}
    <label>State
      <select name="state" ref={initial('state')} onChange={(event) => event.currentTarget.form?.requestSubmit()}>
        <option value="">Any</option>
        {Object.entries(isHistory ? pastStates : queueStates).map(([value, label]) =>
          <option key={value} value={value}>{label}</option>)}
      </select>
    </label>
    {isHistory && <label>Ended from<input type="date" name="from" ref={initial('from')} /></label>}
    {isHistory && <label>To<input type="date" name="to" ref={initial('to')} /></label>}
    <button class="primary blue" id="search">Search</button>
  </form>;
}

function startOfDay(text: string | undefined, daysLater = 0): number | null {
  if (!text) return null;
  const date = dateOf(text);
  return date.setDate(date.getDate() + daysLater) / 1000;
}

function scopeText(list: Api['JobList'], isSearching: boolean, interval: number): string {
  return [
    list.total !== null && `${counted(list.total, 'job')}.`,
    list.back_to !== null && `${isSearching ? 'Searching' : 'Searched'} back to ${time(list.back_to)}.`,
    missingJobs(list, interval),
    !list.shows_all_users && 'Other users\' jobs are private, unless you coordinate their account.',
  ].filter(Boolean).join(' ');
}

export function Jobs({query}: PageProps) {
  const {site} = useSite();
  const isHistory = query.list === 'history';
  const {list, name, user, account, partition, node, state, array, after} = query;
  const found = useJobSearch({list, name, user, account, partition, node, state, array, after,
    ...isHistory && {since: startOfDay(query.from), until: startOfDay(query.to, 1)}});
  return <>
    <Title text={isHistory ? 'History of jobs' : 'Jobs in the queue'} note={array && <>
      Only the tasks of <Link to={{page: 'job', id: array}}>array {array}</Link>
    </>}>
      {site.has_accounting && <Choices label="List" name="list" current={list ?? 'queue'}
        choices={[['queue', 'Queue'], ['history', 'History']]} also={{after: null, state: null}} />}
    </Title>
    <Card><SearchForm query={query} isHistory={isHistory} /></Card>
    <Card>
      <Loaded from={found}>{(page) => <>
        <JobTable list={page} isHistory={page.total === null} showsUser
          empty={found.isSearching ? 'Searching…' : 'No job matches.'} />
        <div class="bar">
          <p class="soft" role="status">{scopeText(page, found.isSearching, site.interval)}</p>
          <div class="row">
            {after && <Link class="button" to={{...query, after: null}}>Newest</Link>}
            {page.next && !found.isSearching && <Link class="button" to={{...query, after: page.next}}>Older</Link>}
          </div>
        </div>
      </>}</Loaded>
    </Card>
  </>;
}
