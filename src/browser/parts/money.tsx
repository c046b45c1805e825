// Balances and waste, for the home page and the accounts.
import type {ComponentChildren} from 'preact';
import type {Api} from '../api';
import {dayName, hours, money, monthName, percent, plusMonths} from '../format';
import {currentQuery, Link} from '../router';
import {useSite} from '../session';
import {Meter} from './layout';
import {long, numeric, Table} from './table';

export const AccountLink = ({name}: {name: string}) =>
  <Link to={{page: 'account', id: name, month: currentQuery().month}}>{name}</Link>;

function Payer({balance}: {balance: Api['Balance']}) {
  const {granted, available, user} = balance;
  const share = granted ? (available ?? 0) / granted : null;
  return <>
    {balance.is_cap && `${user ?? 'Each user'} in `}<AccountLink name={balance.account} />
    {share !== null && <Meter share={share} colour={share < 0.1 ? 'red' : 'green'} />}
  </>;
}

export function Balances({balances, isShort}: {balances: Api['Balance'][], isShort?: boolean}) {
  const {currency} = useSite().site;
  const has = (key: keyof Api['Balance']) => balances.some((each) => each[key] !== null);
  const amount = (title: string, key: 'granted' | 'charged' | 'running' | 'queued') =>
    !isShort && has(key) && numeric<Api['Balance']>(title, (each) => money(each[key], currency));
  return <Table<Api['Balance']> rows={balances} keyOf={(each) => `${each.account} ${each.is_cap} ${each.user}`}
    empty="There is no grant, so there is no limit." most={8} columns={[
      long('Balance', (each) => <Payer balance={each} />),
      amount('Granted', 'granted'),
      amount('Charged', 'charged'),
      amount('Running', 'running'),
      amount('Queued', 'queued'),
      numeric('Available', (each) => <b>{money(each.available, currency)}</b>),
      has('until') && numeric('Valid until', (each) => dayName(each.until)),
      has('runs_out') && numeric('Runs out', ({runs_out: day, until}) =>
        day && until && Date.parse(day) - Date.parse(until) === 86_400_000 ? 'When it expires' : dayName(day)),
    ]} />;
}

export function WasteTable({ranking, title, name}:
    {ranking: Api['WasteRanking'], title: string, name: (text: string) => ComponentChildren}) {
  const {currency} = useSite().site;
  const unused = (seconds: number, of: number) => <>{hours(seconds)} <span class="soft">({percent(seconds / of)})</span></>;
  return <Table<Api['NamedWaste']> rows={ranking.worst} keyOf={(row) => row.name}
    empty="No job has been measured in this time." columns={[
      long(title, (row) => name(row.name)),
      numeric('Unused CPU hours', (row) => unused(row.unused_cpu_seconds, row.cpu_seconds)),
      ranking.worst.some((row) => row.gpu_seconds > 0) &&
        numeric('Unused GPU hours', (row) => row.gpu_seconds > 0 && unused(row.unused_gpu_seconds, row.gpu_seconds)),
      currency !== null && numeric('Wasted', (row) => money(row.wasted, currency)),
    ]} />;
}

/** `month` is the one that stewardd has answered for, so it is right in any time zone. */
export function MonthChoice({month}: {month: string}) {
  const to = (months: number) => ({...currentQuery(), month: plusMonths(month, months)});
  return <nav class="choices" aria-label="Month">
    <Link to={to(-1)} staysInPlace aria-label="Previous month">‹</Link>
    <span aria-current="true">{monthName(month)}</span>
    <Link to={to(1)} staysInPlace aria-label="Next month">›</Link>
  </nav>;
}
