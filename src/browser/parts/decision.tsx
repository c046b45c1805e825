import type {ComponentChildren} from 'preact';
import {time} from '../format';

// eslint-disable-next-line no-control-regex -- a Lua rule may colour its message for a terminal
const withoutColours = (text: string) => text.replace(/\x1b\[[\d;]*m/g, '');

/** One decision of the submit policy. */
export function Decision({at, heading, request, text}:
    {at: number, heading: ComponentChildren, request: string, text: string}) {
  return <>
    <p class="soft">{time(at)} · {heading}</p>
    <p class="lines">{withoutColours(text)}</p>
    <code>{request}</code>
  </>;
}
