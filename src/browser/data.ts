// Loads data for the pages, and keeps it up to date.
import {useEffect, useState} from 'preact/hooks';
import {type Api, ApiError, get, messageOf, pathOf, type Query} from './api';

export interface Loading<Value> {
  /** After a failure, or while another path is loading, this is the previous value. */
  value?: Value;
  error?: ApiError;
  /** Whether an answer for this path has arrived since it was asked for. */
  isCurrent: boolean;
  isOfOtherPath?: boolean;
}

type Listener = (isForced: boolean) => void;
const listeners = new Set<Listener>();
/** So that Back shows the page at once, and can restore its scroll position. */
const answers = new Map<string, unknown>();

/** `isForced` also reloads what changes slowly. */
export function refresh(isForced = false) {
  for (const listener of listeners) listener(isForced);
}

export const forgetAnswers = () => answers.clear();

function remember(path: string, value: unknown) {
  answers.delete(path);
  answers.set(path, value);
  for (const oldest of [...answers.keys()].slice(0, -60)) answers.delete(oldest);
}

/** Loads nothing if `route` is false. With `isSlow`, it reloads only every five minutes. */
export function useApi<Name extends keyof Api>(route: string | false, query: Query = {}, isSlow = false) {
  const path = route && pathOf(route, query);
  const [latest, setLatest] = useState<{path?: string, value?: Api[Name], error?: ApiError}>({});
  useEffect(() => {
    if (!path) return;
    let isWanted = true;
    let isLoading = false;
    let loaded = 0;
    let serial = 0;
    const load: Listener = async (isForced) => {
      if (!isForced && (isLoading || (isSlow && Date.now() - loaded < 300_000))) return;
      const own = ++serial;
      isLoading = true;
      let error: ApiError | undefined;
      const value = await get<Api[Name]>(path).catch((cause: unknown) => {
        error = cause instanceof ApiError ? cause : new ApiError(messageOf(cause), 0);
        return undefined;
      });
      if (!isWanted || own !== serial) return;
      isLoading = false;
      loaded = error ? 0 : Date.now();
      // A refusal means that the previous value may no longer be shown.
      if (value || (error && error.status >= 400 && error.status < 500)) remember(path, value);
      setLatest({path, error, value: answers.get(path) as Api[Name] | undefined});
    };
    load(true);
    listeners.add(load);
    return () => {
      isWanted = false;
      listeners.delete(load);
    };
  }, [path, isSlow]);

  const result: Loading<Api[Name]> = {isCurrent: false};
  if (!path) return result;
  if (latest.path === path) return {value: latest.value, error: latest.error, isCurrent: true};
  const known = answers.get(path) as Api[Name] | undefined;
  return {...result, value: known ?? latest.value, isOfOtherPath: !known};
}
