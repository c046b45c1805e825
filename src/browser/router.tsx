// Every view has an address in the query string, so the page works under any path of a proxy.
import type {ComponentChildren, JSX} from 'preact';
import {useEffect, useState} from 'preact/hooks';
import {type Query, queryText} from './api';

interface Position {
  top: number;
  focus: string | null;
  /** From usePageState(). */
  values?: Record<string, unknown>;
}

export const currentQuery = () => Object.fromEntries(new URLSearchParams(location.search));
const hrefOf = (query: Query) => `?${queryText(query)}`;
let stopRestoring = () => {};

function savePosition() {
  const focused = document.activeElement;
  const focus = focused?.getAttribute('href') ?? focused?.id ?? null;
  history.replaceState({...history.state, top: scrollY, focus}, '');
}

/** Like useState, but Back and a reload keep the value. */
export function usePageState<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const saved = () => (history.state as Position | null)?.values;
  const [value, setValue] = useState(() => (saved()?.[name] as Value | undefined) ?? initial);
  return [value, (next) => {
    setValue(next);
    history.replaceState({top: scrollY, ...history.state, values: {...saved(), [name]: next}}, '');
  }];
}

/** The content arrives in parts, so this repeats until the user does something. */
function restorePosition() {
  stopRestoring();
  const position = history.state as Position | null;
  const restore = () => {
    if (position?.focus) {
      const name = CSS.escape(position.focus);
      document.querySelector<HTMLElement>(`main [href="${name}"], #${name}`)?.focus({preventScroll: true});
    }
    if (position) scrollTo(0, position.top);
    else if (location.hash === '#history') document.getElementById('history')?.scrollIntoView();
  };
  const observer = new MutationObserver(restore);
  const abort = new AbortController();
  const stop = stopRestoring = () => {
    observer.disconnect();
    abort.abort();
  };
  observer.observe(document.body, {childList: true, subtree: true});
  for (const name of ['wheel', 'pointerdown', 'keydown']) addEventListener(name, stop, {signal: abort.signal});
  setTimeout(stop, 3000);
  restore();
}

/** With `staysInPlace`, the scroll position and the focus do not change. */
export function navigate(query: Query, staysInPlace = false) {
  stopRestoring();
  savePosition();
  history.pushState(staysInPlace ? history.state : null, '', hrefOf(query));
  dispatchEvent(new Event('navigated'));
  if (staysInPlace) return;
  scrollTo(0, 0);
  document.querySelector('main')?.focus({preventScroll: true});
}

export function useQuery() {
  const [, setSearch] = useState(location.search);
  useEffect(() => {
    const abort = new AbortController();
    const update = () => setSearch(location.search);
    const on = (name: string, listener: () => void) => addEventListener(name, listener, {signal: abort.signal});
    let timer = 0;
    history.scrollRestoration = 'manual';
    on('navigated', update);
    on('popstate', () => {
      clearTimeout(timer);
      update();
      restorePosition();
    });
    on('beforeunload', savePosition);
    on('scroll', () => {
      clearTimeout(timer);
      timer = setTimeout(savePosition, 300);
    });
    restorePosition();
    return () => abort.abort();
  }, []);
  return currentQuery();
}

type LinkProps = {to: Query, staysInPlace?: boolean, children?: ComponentChildren} &
  JSX.AnchorHTMLAttributes<HTMLAnchorElement>;

export function Link({to, staysInPlace, ...rest}: LinkProps) {
  const follow = (event: MouseEvent) => {
    if (event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to, staysInPlace);
  };
  return <a href={hrefOf(to)} onClick={follow} {...rest} />;
}
