// The pieces that all pages are made of.
import type {ComponentChildren} from 'preact';
import {useContext, useEffect} from 'preact/hooks';
import type {Query} from '../api';
import type {Loading} from '../data';
import {currentQuery, Link} from '../router';
import {SiteContext} from '../session';

export interface PageProps {
  query: Partial<Record<string, string>>;
}
interface Parent {
  children?: ComponentChildren;
}
export type Colour = 'blue' | 'green' | 'amber' | 'orange' | 'red' | 'violet' | 'teal' | 'grey';

/** The page's heading, and the title of its tab. */
export function Title({text, note, children}: Parent & {text: string, note?: ComponentChildren}) {
  const cluster = useContext(SiteContext)?.site.cluster;
  useEffect(() => {
    document.title = [text, cluster, 'Steward'].filter(Boolean).join(' · ');
  }, [text, cluster]);
  return <div class="bar">
    <div><h1>{text}</h1>{note && <p class="soft">{note}</p>}</div>
    {children && <div class="row">{children}</div>}
  </div>;
}

export const Empty = ({children}: Parent) => <p class="empty">{children}</p>;
export const Note = ({children}: Parent) => <p class="soft note">{children}</p>;
export const Badge = ({colour, children}: Parent & {colour: Colour}) =>
  <span class={`badge ${colour}`}>{children}</span>;
export const UnknownPage = () => <><Title text="Unknown page" /><Empty>There is no page at this address.</Empty></>;

export function Card({title, aside, children}: Parent & {title?: ComponentChildren, aside?: ComponentChildren}) {
  return <section class="card">
    {title && <div class="bar"><h2>{title}</h2>{aside}</div>}
    {children}
  </section>;
}

export function Meter({share, colour = 'blue'}: {share: number, colour?: Colour}) {
  return <div class={`meter ${colour}`}><span style={{width: `${Math.min(Math.max(share || 0, 0), 1) * 100}%`}} /></div>;
}

export function Figure({label, value, share, colour, children}:
    Parent & {label: string, value: string, share?: number | null, colour?: Colour}) {
  return <section class="card figure">
    <h2>{label}</h2>
    <p class="value">{value.replace('\u00a0', ' ')}</p>
    {share != null && <Meter share={share} colour={colour} />}
    {children && <p class="soft">{children}</p>}
  </section>;
}

/** A fact with no value is left out. */
export function Facts({facts}: {facts: [string, ComponentChildren][]}) {
  return <dl class="facts">
    {facts.filter(([, value]) => value).map(([label, value]) => <div key={label}><dt>{label}</dt><dd>{value}</dd></div>)}
  </dl>;
}

/** Shows the data. If it could not be loaded again, it is dimmed, and the cause is shown. */
export function Loaded<Value>({from, children}: {from: Loading<Value>, children: (value: Value) => ComponentChildren}) {
  if (from.value === undefined) return <Empty>{from.error?.message ?? 'Loading…'}</Empty>;
  return <>
    {from.error && <p class="notice">{from.error.message} These figures are not updated.</p>}
    <div class={from.error ? 'stack stale' : 'stack'} aria-busy={from.isOfOtherPath}>{children(from.value)}</div>
  </>;
}

/** Links that each set one parameter of the address. */
export function Choices({label, name, choices, current, also}:
    {label: string, name: string, choices: Iterable<[string, string]>, current?: string, also?: Query}) {
  return <nav class="choices" aria-label={label}>
    {[...choices].map(([value, text]) =>
      <Link key={value} to={{...currentQuery(), ...also, [name]: value}} staysInPlace
        aria-current={value === current ? 'true' : undefined}>{text}</Link>)}
  </nav>;
}
