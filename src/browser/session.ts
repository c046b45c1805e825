import {createContext} from 'preact';
import {useContext, useEffect, useState} from 'preact/hooks';
import {type Api, get, messageOf, post, setToken} from './api';
import {forgetAnswers, refresh} from './data';
import {setServerTime} from './format';

export interface Connection {
  session?: Api['Session'];
  /** Why stewardd could not be reached the last time. */
  failure?: string;
  loginFailure?: string;
}

export const SiteContext = createContext<{site: Api['Site'], user: Api['User'] | null} | null>(null);

export function useSite() {
  const value = useContext(SiteContext);
  if (!value) throw new Error('There is no site yet.');
  return value;
}

/** Returns why the login has failed, if it has. */
async function followLoginLink(): Promise<string | undefined> {
  const link = new URLSearchParams(location.hash.slice(1)).get('login');
  if (link === null) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  try {
    setToken((await post<Api['Token']>('session', {link})).token);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export async function logOut() {
  try {
    await post('logout');
  } finally {
    setToken(null);
    location.assign(location.pathname);
  }
}

/** Asks stewardd at its own interval while the page is visible, and then refreshes all data. */
export function useConnection(): Connection {
  const [connection, setConnection] = useState<Connection>({});
  useEffect(() => {
    let timer = 0;
    let latest: Connection = {};
    const ask = async () => {
      const loginFailure = await followLoginLink() ?? latest.loginFailure;
      try {
        const session = await get<Api['Session']>('session');
        setServerTime(session.now);
        if (session.user?.name !== latest.session?.user?.name) forgetAnswers();
        refresh(latest.failure !== undefined);
        const hasNewUser = latest.session && session.user?.name !== latest.session.user?.name;
        latest = {session, loginFailure: hasNewUser ? undefined : loginFailure};
      } catch (error) {
        latest = {...latest, failure: messageOf(error)};
      }
      setConnection(latest);
      const seconds = latest.failure ? 3 : Math.min(Math.max(latest.session?.site?.interval ?? 2, 2), 30);
      const isWaitingForLogin = !latest.failure && !latest.session?.user && !latest.session?.is_public;
      clearTimeout(timer);
      if (!isWaitingForLogin) timer = setTimeout(askIfVisible, seconds * 1000);
    };
    const askIfVisible = () => document.hidden || ask();
    document.addEventListener('visibilitychange', askIfVisible);
    addEventListener('hashchange', ask);
    // Another tab has logged in or out.
    addEventListener('storage', askIfVisible);
    ask();
  }, []);
  return connection;
}
