import type {Api} from '../api';
import {useApi} from '../data';
import {counted, number, percent, time} from '../format';
import {SourceCard} from '../parts/cluster_cards';
import {Decision} from '../parts/decision';
import {Badge, Card, Figure, Loaded, Note, type PageProps, Title} from '../parts/layout';
import {long, numeric, Table} from '../parts/table';
import {Link} from '../router';
import {useSite} from '../session';

function Examples({rule}: {rule: string}) {
  const loading = useApi<'Rule'>(`rules/${rule.split('/').map(encodeURIComponent).join('/')}`);
  const outcome = ({mode, is_rejection: isRejection}: Api['RuleExample']) => {
    if (mode === 'shadow') return <Badge colour="violet">{isRejection ? 'Would reject' : 'Would change'}</Badge>;
    if (!isRejection) return <Badge colour="blue">Changed</Badge>;
    return mode === 'warn' ? <Badge colour="amber">Warned</Badge> : <Badge colour="red">Rejected</Badge>;
  };
  return <Card title={`Latest requests: ${rule}`}>
    <Loaded from={loading}>{({examples}) =>
      <Table<Api['RuleExample']> rows={examples} keyOf={(each) => examples.length - examples.indexOf(each)}
        empty="The decision log has no request that this rule rejected or changed." columns={[
          long('Request', (each) => <Decision at={each.time} heading={each.user} request={each.request} text={each.effect} />),
          numeric('Outcome', outcome),
        ]} />}
    </Loaded>
  </Card>;
}

function Rules({rules, isShadow}: {rules: Api['RuleCounts'][], isShadow?: boolean}) {
  const {user} = useSite();
  const rows = rules.filter(({mode}) => (mode === 'shadow') === !!isShadow)
    .sort((one, other) => other.rejected - one.rejected || other.edited - one.edited);
  return <Table<Api['RuleCounts']> rows={rows} keyOf={({name}) => name} most={40}
    empty={isShadow ? 'No rule has "mode: shadow".' : 'No rule has seen a job yet.'} columns={[
      long('Rule', ({name, mode}) => <>
        {user?.is_operator ? <Link to={{page: 'policy', id: name}}>{name}</Link> : name}
        {mode === 'warn' && <span class="soft"> only warns</span>}
      </>),
      numeric(isShadow ? 'Would reject' : 'Rejected', (rule) => number(rule.rejected)),
      numeric(isShadow ? 'Would change' : 'Changed', (rule) => number(rule.edited)),
      numeric('Errors', (rule) => number(rule.error)),
      numeric('Passed', (rule) => number(rule.passed)),
    ]} />;
}

export function Policy({query}: PageProps) {
  const loading = useApi<'Cluster'>('cluster');
  return <>
    <Title text={query.id ? `Rule ${query.id}` : 'Submit policy'} />
    {query.id && <Examples rule={query.id} />}
    <Loaded from={loading}>{(cluster) => {
      const {policy} = cluster;
      const requests = policy ? policy.accept + policy.reject : 0;
      return <>
        {policy && policy.state !== 'current' &&
          <p class="notice">The submit policy's files are broken. Run "steward check".</p>}
        {policy && !query.id && <div class="figures">
          <Figure label="Requests" value={number(requests)}>since {time(policy.since)}</Figure>
          <Figure label="Rejected" value={percent(policy.reject / requests)} share={policy.reject / requests}
            colour="red">{counted(policy.reject, 'request')}</Figure>
        </div>}
        <SourceCard cluster={cluster} title="Rules in force" sources={['policy']} value={policy}>{({rules}) => <>
          <Rules rules={rules} />
          <Note>The counts begin when slurmctld starts, and continue when a rule changes its mode.</Note>
        </>}</SourceCard>
        {policy && <Card title="Rules in shadow mode"><Rules rules={policy.rules} isShadow /></Card>}
      </>;
    }}</Loaded>
  </>;
}
