import type {Api} from '../api';
import {useApi} from '../data';
import {money} from '../format';
import {Card, Loaded, type PageProps, Title} from '../parts/layout';
import {AccountLink, MonthChoice} from '../parts/money';
import {long, numeric, Table} from '../parts/table';
import {columnsOfUse} from '../parts/usage_columns';
import {usePageState} from '../router';
import {useSite} from '../session';

export function Accounts({query}: PageProps) {
  const {currency, has_accounting: hasAccounting} = useSite().site;
  const [wanted, setWanted] = usePageState('account', '');
  const loading = useApi<'AccountList'>('accounts', {month: query.month});
  const balances = useApi<'BalanceList'>(currency !== null && 'balances').value?.balances ?? [];
  const available = new Map(balances.filter((each) => !each.is_cap).map((each) => [each.account, each.available]));
  return <>
    <Title text="Accounts" note="Each account includes those below it.">
      {currency && loading.value && <MonthChoice month={loading.value.month} />}
    </Title>
    <Card>
      <Loaded from={loading}>{({accounts}) => <>
        {accounts.length > 20 && <label>Find an account
          <input type="search" value={wanted} onInput={(event) => setWanted(event.currentTarget.value)} />
        </label>}
        <Table<Api['ListedAccount']> rows={accounts.filter(({name}) => name.includes(wanted.trim().toLowerCase()))}
          keyOf={({name}) => name} most={100}
          empty={hasAccounting ? 'There is no such account that you may see.' : 'This cluster has no accounting.'}
          columns={[
            long('Account', (row) => <div style={{paddingLeft: `${row.depth * 1.1}em`}}>
              <AccountLink name={row.name} /> {!row.shows_all_users && <span class="soft">your part</span>}
            </div>),
            ...columnsOfUse<Api['ListedAccount']>(currency),
            available.size > 0 && numeric('Available now', ({name}) => <b>{money(available.get(name), currency)}</b>),
          ]} />
      </>}</Loaded>
    </Card>
  </>;
}
