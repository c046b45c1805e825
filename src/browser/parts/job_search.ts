import {useEffect, useState} from 'preact/hooks';
import {type Api, ApiError, get, messageOf, pathOf, type Query} from '../api';
import {type Loading, useApi} from '../data';
import {useSite} from '../session';

type List = Api['JobList'];

/** A search of the history pauses after this many requests, and the user may then continue it. */
const mostRequests = 25;
/** The latest result of each long search, which a refresh or Back shows until it has a new one. */
const results = new Map<string, List>();

/** One page of jobs. stewardd searches the history for a short time only, so this asks again until the page is full. */
export function useJobSearch(query: Query | false, size = 50): Loading<List> & {isSearching: boolean} {
  const first = useApi<'JobList'>(query && 'jobs', {...query, limit: size}, query && query.list === 'history');
  const [progress, setProgress] = useState<{from?: List, list?: List, isDone?: boolean, error?: ApiError}>({});
  const start = first.isCurrent ? first.value : undefined;
  const isShort = first.value !== undefined && first.value.next !== null && first.value.jobs.length < size;
  const path = pathOf('jobs', {...query, after: null});
  const key = pathOf(useSite().user?.name ?? '', {...query, size});
  useEffect(() => {
    if (!start || !isShort) return;
    let isWanted = true;
    let list = start;
    const search = async () => {
      for (let count = 0; isWanted && count < mostRequests && list.next && list.jobs.length < size; ++count) {
        const more = await get<List>(`${path}&after=${list.next}&limit=${size - list.jobs.length}`);
        list = {...more, jobs: [...list.jobs, ...more.jobs]};
        if (isWanted) setProgress({from: start, list});
      }
      if (isWanted) results.set(key, list);
    };
    search().then(() => undefined, (cause) => new ApiError(messageOf(cause), 0))
      .then((error) => isWanted && setProgress({from: start, list, isDone: true, error}));
    return () => {
      isWanted = false;
    };
  }, [start, isShort, path, key, size]);
  if (!isShort) return {...first, isSearching: false};
  const own = progress.from === start ? progress : {};
  const known = results.get(key);
  return {...first, value: known ?? own.list ?? first.value, error: first.error ?? own.error,
    isSearching: !known && !own.isDone};
}
