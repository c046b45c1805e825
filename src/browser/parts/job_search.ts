import {useEffect, useState} from 'preact/hooks';
import {type Api, get, pathOf, type Query} from '../api';
import {type Loading, useApi} from '../data';

const pageSize = 50;
/** A search of the history gives up after this many requests, and the user may then continue it. */
const mostRequests = 25;

/** One page of jobs. stewardd searches the history for a short time only, so this asks again until the page is full. */
export function useJobSearch(query: Query | false, size = pageSize): Loading<Api['JobList']> & {isSearching: boolean} {
  const isHistory = query && query.list === 'history';
  const first = useApi<'JobList'>(query && 'jobs', {...query, limit: size}, isHistory);
  const [joined, setJoined] = useState<{from?: Api['JobList'], list?: Api['JobList'], isDone?: boolean}>({});
  const start = first.isCurrent ? first.value : undefined;
  const isShort = start !== undefined && start.next !== null && start.jobs.length < size;
  const path = pathOf('jobs', {...query, after: null});
  useEffect(() => {
    if (!start || !isShort) return;
    let isWanted = true;
    (async () => {
      let list = start;
      for (let count = 0; isWanted && count < mostRequests && list.next && list.jobs.length < size; ++count) {
        const more = await get<Api['JobList']>(`${path}&after=${list.next}&limit=${size - list.jobs.length}`)
          .catch(() => null);
        if (!more) break;
        list = {...more, jobs: [...list.jobs, ...more.jobs]};
        if (isWanted) setJoined({from: start, list});
      }
      if (isWanted) setJoined({from: start, list, isDone: true});
    })();
    return () => {
      isWanted = false;
    };
  }, [start, isShort, path, size]);
  const own = isShort && joined.from === start ? joined : {};
  return {...first, value: own.list ?? first.value, isSearching: isShort && !own.isDone};
}
