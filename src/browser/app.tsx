import type {ComponentType} from 'preact';
import {useMemo} from 'preact/hooks';
import type {Api} from './api';
import {duration, now, time} from './format';
import {Account} from './pages/account';
import {Accounts} from './pages/accounts';
import {Graph} from './pages/graph';
import {Home} from './pages/home';
import {Job} from './pages/job';
import {Jobs} from './pages/jobs';
import {Login} from './pages/login';
import {Node} from './pages/node';
import {Nodes} from './pages/nodes';
import {Overview} from './pages/overview';
import {Policy} from './pages/policy';
import {Empty, type PageProps, Title, UnknownPage} from './parts/layout';
import {Link, useQuery} from './router';
import {type Connection, logOut, SiteContext, useConnection} from './session';
import {ThemeContext, useTheme} from './theme';

const tabs = new Map([['home', 'Home'], ['jobs', 'Jobs'], ['accounts', 'Accounts'], ['nodes', 'Nodes'],
  ['policy', 'Policy'], ['overview', 'Overview']]);

const pages = new Map<string, {View: ComponentType<PageProps>, tab: string, isPublic?: boolean}>([
  ['home', {View: Home, tab: 'home'}],
  ['jobs', {View: Jobs, tab: 'jobs'}],
  ['job', {View: Job, tab: 'jobs'}],
  ['accounts', {View: Accounts, tab: 'accounts'}],
  ['account', {View: Account, tab: 'accounts'}],
  ['nodes', {View: Nodes, tab: 'nodes', isPublic: true}],
  ['node', {View: Node, tab: 'nodes', isPublic: true}],
  ['policy', {View: Policy, tab: 'policy', isPublic: true}],
  ['overview', {View: Overview, tab: 'overview', isPublic: true}],
  ['detail', {View: Graph, tab: 'overview', isPublic: true}],
]);

function noticesOf({session, failure, loginFailure}: Connection): string[] {
  const site = session?.site;
  if (failure) return [session ? `${failure} What you see is from ${time(session.now)}, and is not updated.` : failure];
  const controller = site && !site.is_controller_up &&
    `The Slurm controller on ${site.controllers.join(' or ')} does not answer.` +
    (site.read ? ` Jobs and nodes are shown as they were ${duration(now() - site.read)} ago.` : '');
  return [loginFailure, controller].flatMap((text) => text || []);
}

function Content({session, name, query}: PageProps & {session: Api['Session'], name: string}) {
  const {site, user} = session;
  const context = useMemo(() => site && {site, user}, [site, user]);
  const page = pages.get(name);
  if (!user && (!session.is_public || (page && !page.isPublic))) return <Login />;
  if (!context) return <><Title text="Starting" /><Empty>stewardd has not read Slurm yet.</Empty></>;
  const View = page?.View ?? UnknownPage;
  return <SiteContext.Provider value={context}>
    <View key={[name, query.id, user?.name].join()} query={query} />
  </SiteContext.Provider>;
}

export function App() {
  const connection = useConnection();
  const query = useQuery();
  const [theme, switchTheme] = useTheme();
  const {session} = connection;
  const user = session?.user;
  const name = query.page ?? (user && !query.period ? 'home' : 'overview');
  return <ThemeContext.Provider value={theme}>
    <header>
      <Link class="brand" to={{}}>
        <img src="icon.svg" alt="" width="22" height="22" />{session?.site?.cluster ?? 'Steward'}
      </Link>
      <nav aria-label="Main">
        {[...tabs].filter(([tab]) => user ?? (session?.is_public && pages.get(tab)?.isPublic)).map(([tab, label]) =>
          <Link key={tab} to={{page: tab}} aria-current={pages.get(name)?.tab === tab ? 'page' : undefined}>
            {label}
          </Link>)}
      </nav>
      <div class="tools">
        {user && <span class="soft">{user.name}</span>}
        {user && !user.is_from_proxy && <button type="button" onClick={logOut}>Log out</button>}
        {session?.is_public && !user && <Link class="button" to={{page: 'home'}}>Log in</Link>}
        <button type="button" id="theme" onClick={switchTheme}>{theme === 'dark' ? 'Light' : 'Dark'}</button>
      </div>
    </header>
    <div id="notices" role="status">
      {noticesOf(connection).map((text, index) => <p key={index} class="notice">{text}</p>)}
    </div>
    <main tabIndex={-1} class={connection.failure ? 'stale' : undefined}>
      {session && <Content session={session} name={name} query={query} />}
    </main>
    <footer>
      Steward · <a href="api/v1/openapi.json">API</a>
      {session?.site?.read && ` · Slurm was last read at ${time(session.site.read)}`}
    </footer>
  </ThemeContext.Provider>;
}
