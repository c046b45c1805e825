import {useState} from 'preact/hooks';
import {type Api, get, messageOf} from '../api';
import {useApi} from '../data';
import {compact, dateOf, money, monthName, now} from '../format';
import {Chart} from '../parts/chart';
import {Card, Loaded, Note, type PageProps, Title} from '../parts/layout';
import {AccountLink, Balances, MonthChoice, WasteTable} from '../parts/money';
import {long, numeric, Table} from '../parts/table';
import {columnsOfUse} from '../parts/usage_columns';
import {currentQuery, Link} from '../router';
import {useSite} from '../session';

function BurnDown({graph}: {graph: Api['BurnDown']}) {
  const {currency} = useSite().site;
  const today = graph.left.length - 2;
  const startOf = (day: number) => {
    const date = dateOf(graph.first);
    return date.setDate(date.getDate() + day) / 1000;
  };
  const end = graph.until === null ? now() + 30 * 86400 : dateOf(graph.until).getTime() / 1000 + 86400;
  const daysAhead = Math.min(Math.round((end - startOf(today + 1)) / 86400), 366);
  const moment = Math.min(Math.max(Math.floor(now() / 60) * 60, startOf(today) + 1), startOf(today + 1) - 1);
  const past = graph.left.map((_, day) => day > today ? moment : startOf(day));
  const times = [...past, ...Array.from({length: daysAhead + 1}, (_, day) => startOf(today + 1 + day))];
  const left = graph.left.at(-1) ?? 0;
  const expected = (at: number) =>
    at < moment ? null : Math.max(left - graph.daily_use * (at - moment) / 86400, Math.min(left, 0));
  return <Chart label="What the grants have left" times={times} axis={{format: compact}}
    format={(value) => money(value, currency)} lines={[
      {label: 'Left', colour: 'green', style: 'area', values: times.map((_, index) => graph.left[index] ?? null)},
      {label: 'At the recent rate', colour: 'soft', style: 'dashed', values: times.map(expected)},
    ]} />;
}

function Allocations({name, showsAll}: {name: string, showsAll: boolean}) {
  const balances = useApi<'BalanceList'>('balances', {account: name});
  const hasGrant = balances.value?.balances.some((each) => each.account === name && !each.is_cap && each.granted);
  const graph = useApi<'BurnDown'>(showsAll && !!hasGrant && `accounts/${encodeURIComponent(name)}/burn-down`).value;
  return <Card title="Allocations">
    <Loaded from={balances}>{(list) => <>
      {graph && <BurnDown graph={graph} />}
      <Balances balances={list.balances} />
      {list.balances.length > 0 && <Note>Running and queued jobs count with the most that they may cost.</Note>}
    </>}</Loaded>
  </Card>;
}

function Invoices({name, after}: {name: string, after?: string}) {
  const {currency} = useSite().site;
  const loading = useApi<'InvoiceList'>('invoices', {account: name, after, limit: 12}, true);
  const [error, setError] = useState('');
  const download = async ({serial, number}: Api['ListedInvoice'], format: 'html' | 'csv') => {
    try {
      const invoice = await get<Api['Invoice']>(`invoices/${serial}`);
      const href = URL.createObjectURL(new Blob([invoice[format]], {type: 'application/octet-stream'}));
      Object.assign(document.createElement('a'), {href, download: `${number}.${format}`}).click();
      URL.revokeObjectURL(href);
    } catch (cause) {
      setError(messageOf(cause));
    }
  };
  const page = (cursor: string | null, text: string) =>
    <Link class="button" to={{...currentQuery(), invoices: cursor}} staysInPlace>{text}</Link>;
  return <Card title="Invoices">
    <Loaded from={loading}>{({invoices, next}) => <>
      {error && <p class="notice" role="alert">{error}</p>}
      <Table<Api['ListedInvoice']> rows={invoices} keyOf={({serial}) => serial} empty="None has been issued." columns={[
        long('Invoice', (each) => <>{each.number} <span class="soft">{each.account}</span></>),
        {title: 'Month', cell: (each) => monthName(each.month)},
        numeric('Total', (each) => money(each.total, currency)),
        numeric('Download', (each) => (['html', 'csv'] as const).map((format) =>
          <button key={format} type="button" class="link" onClick={() => download(each, format)}>
            {format.toUpperCase()}
          </button>)),
      ]} />
      {(after ?? next) && <div class="row end">{after && page(null, 'Newest')}{next && page(next, 'Older')}</div>}
    </>}</Loaded>
  </Card>;
}

export function Account({query}: PageProps) {
  const {currency, has_usage} = useSite().site;
  const name = (query.id ?? '').toLowerCase();
  const loading = useApi<'Account'>(`accounts/${encodeURIComponent(name)}`, {month: query.month});
  const month = loading.value?.month;
  const waste = useApi<'WasteRanking'>(has_usage && !!month && 'waste', {account: name, month, limit: 200}, true);
  const history = (user: string | null) =>
    user ? <Link to={{page: 'jobs', list: 'history', account: name, user}}>{user}</Link> : 'Adjustments';
  const above = loading.value?.path.slice(0, -1) ?? [];
  return <>
    <Title text={`Account ${name}`}
      note={above.length > 0 && <>In {above.map((each, at) => <>{at > 0 && ' › '}<AccountLink name={each} /></>)}</>}>
      <Link class="button" to={{page: 'jobs', account: name}}>Jobs</Link>
      {month && (currency ?? has_usage) && <MonthChoice month={month} />}
    </Title>
    <Loaded from={loading}>{({members, shows_all_users: showsAll}) => <>
      {currency && <Allocations name={name} showsAll={showsAll} />}
      <Card title="Usage by member">
        <Table<Api['Member']> rows={[...members].sort((one, other) => (other.month?.cost ?? 0) - (one.month?.cost ?? 0))}
          keyOf={(row) => row.name ?? ''} empty="It has no member that you may see."
          columns={[long('Member', (row) => history(row.name)), ...columnsOfUse<Api['Member']>(currency)]} />
        {!showsAll && <Note>Only the account's coordinators see its other members.</Note>}
      </Card>
      <div class="pairs">
        {has_usage && <Card title="Waste by member">
          <Loaded from={waste}>{(ranking) => <WasteTable ranking={ranking} title="Member" name={history} />}</Loaded>
        </Card>}
        {currency && showsAll && <Invoices name={name} after={query.invoices} />}
      </div>
    </>}</Loaded>
  </>;
}
