import type {Api} from '../api';
import {useApi} from '../data';
import {counted, hours, money, number, percent, unknown} from '../format';
import {Decision} from '../parts/decision';
import {JobTable, missingJobs} from '../parts/job_table';
import {Card, Empty, Figure, Loaded, Note, Title} from '../parts/layout';
import {Balances, WasteTable} from '../parts/money';
import {long, Table} from '../parts/table';
import {Link} from '../router';
import {useSite} from '../session';

/** An operator may see every balance, and most are not their own. */
function ownBalances(all: Api['Balance'][], user: Api['User'], above: Set<string>) {
  return all.filter((each) => above.has(each.account) && (each.user === null || each.user === user.name));
}

function accountsAbove(tree: Api['ListedAccount'][], own: string[]): Set<string> {
  const path: string[] = [];
  return new Set(tree.flatMap(({name, depth}) => {
    path.splice(depth, Infinity, name);
    return own.includes(name) ? [...path] : [];
  }));
}

function MyBalances({user}: {user: Api['User']}) {
  const balances = useApi<'BalanceList'>('balances');
  const tree = useApi<'AccountList'>('accounts', {}, true).value?.accounts;
  const own = [...user.accounts, ...user.coordinated];
  const above = tree ? accountsAbove(tree, own) : new Set(own);
  if (own.length === 0) return <Card title="My balance"><Empty>You are in no account.</Empty></Card>;
  return <Card title="My balance">
    <Loaded from={balances}>{(list) => <Balances balances={ownBalances(list.balances, user, above)} isShort />}</Loaded>
  </Card>;
}

function MyRejections() {
  const rejections = useApi<'RejectionList'>('rejections');
  return <Card title="My recent rejections">
    <Loaded from={rejections}>{(list) =>
      <Table<Api['Rejection']> rows={list.rejections} most={3} keyOf={(each) => list.rejections.indexOf(each)}
        empty="The submit policy has rejected nothing of yours in the last 30 days." columns={[
          long('Request', (each) => <Decision at={each.time} heading={each.rule ?? 'the submit policy'}
            request={each.request} text={each.message} />),
        ]} />}
    </Loaded>
  </Card>;
}

function RecentlyEnded({list}: {list: Api['JobList']}) {
  const warning = missingJobs(list, useSite().site.interval);
  return <>
    <JobTable list={list} isHistory empty="No job of yours has ended lately." />
    {warning && <Note>{warning}</Note>}
  </>;
}

export function Home() {
  const {site, user} = useSite();
  const mine = {user: user?.name};
  const running = useApi<'JobList'>('jobs', {...mine, state: 'RUNNING,SUSPENDED,CONFIGURING,COMPLETING'});
  const waiting = useApi<'JobList'>('jobs', {...mine, state: 'PENDING,REQUEUED,REQUEUE_HOLD,SPECIAL_EXIT'});
  const ended = useApi<'JobList'>(site.has_accounting && 'jobs', {...mine, list: 'history', limit: 5});
  const waste = useApi<'WasteRanking'>(site.has_usage && 'waste', {...mine, by: 'job', days: 30, limit: 5}, true);
  const total = waste.value?.total;
  const active = running.value && waiting.value && {...running.value, jobs: [...running.value.jobs, ...waiting.value.jobs]};
  const used = total && 1 - total.unused_cpu_seconds / total.cpu_seconds;
  return <>
    <Title text="Home" />
    <div class="figures">
      <Figure label="Running" value={number(running.value?.total)} />
      <Figure label="Waiting" value={number(waiting.value?.total)} />
      {site.has_usage && <Figure label="CPU use, last 30 days" value={percent(used)} share={used} colour="green" />}
      {site.has_usage && <Figure label="I could have saved" value={!total ? unknown :
        site.currency ? money(total.wasted, site.currency) : `${hours(total.unused_cpu_seconds)} CPU hours`}>
        {total && `in ${counted(total.runs, 'measured job')}`}
      </Figure>}
    </div>
    <Card title="My jobs" aside={<Link to={{page: 'jobs', ...mine}}>Search</Link>}>
      <Loaded from={{...running, value: active, error: running.error ?? waiting.error}}>{(list) =>
        <JobTable list={list} most={10} empty="You have no job in the queue." />}
      </Loaded>
    </Card>
    <div class="pairs">
      <div class="stack">
        {user && site.currency && <MyBalances user={user} />}
        <MyRejections />
      </div>
      {site.has_usage && <Card title="What I could save">
        <Loaded from={waste}>{(ranking) => <>
          <WasteTable ranking={ranking} title="Job" name={(id) => <Link to={{page: 'job', id}}>{id}</Link>} />
          <Note>These jobs of the last 30 days left most unused. Each job's page says what to ask for next time.</Note>
        </>}</Loaded>
      </Card>}
    </div>
    {site.has_accounting && <Card title="Recently ended"
      aside={<Link to={{page: 'jobs', list: 'history', ...mine}}>History</Link>}>
      <Loaded from={ended}>{(list) => <RecentlyEnded list={list} />}</Loaded>
    </Card>}
  </>;
}
