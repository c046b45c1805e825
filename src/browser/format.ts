// Numbers and times for people. An unknown value is a dash.
type Maybe = number | null | undefined;

export const unknown = '–';
let clockOffset = 0;

/** The browser's clock may be wrong. */
export function setServerTime(seconds: number) {
  clockOffset = seconds - Date.now() / 1000;
}
export const now = () => Date.now() / 1000 + clockOffset;

const formats = new Map<number, Intl.NumberFormat>();

/** A small amount gets more places, so that it is not shown as zero. */
export function number(value: Maybe, places = 0): string {
  if (value == null) return unknown;
  if (value !== 0 && Math.abs(value) < 10 ** -places / 2)
    return value.toLocaleString(undefined, {maximumSignificantDigits: 1});
  const format = formats.get(places) ??
    new Intl.NumberFormat(undefined, {minimumFractionDigits: places, maximumFractionDigits: places});
  formats.set(places, format);
  return format.format(value);
}

export const compact = (value: number) =>
  value.toLocaleString(undefined, {notation: 'compact', maximumSignificantDigits: 3});

/** A share below 1 is never rounded up to 100%. */
export function percent(share: Maybe): string {
  if (share == null || !Number.isFinite(share)) return unknown;
  if (share > 0.99 && share < 1) return `${number(Math.floor(share * 1000) / 10, 1)}%`;
  return share > 0 && share < 0.005 ? '<1%' : `${number(share * 100)}%`;
}

export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const hours = (seconds: Maybe) => number(seconds == null ? null : seconds / 3600, 1);
export const money = (amount: Maybe, currency: string | null) =>
  amount == null ? unknown : `${number(amount, 2)}\u00a0${currency ?? ''}`;

export function size(bytes: Maybe): string {
  if (bytes == null) return unknown;
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const value = bytes / 1024 ** step;
  const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB'][step];
  return `${number(value, value < 100 && !Number.isInteger(value) ? 1 : 0)}\u00a0${unit}`;
}

export function duration(seconds: Maybe): string {
  if (seconds == null) return unknown;
  if (seconds < 90) return `${Math.round(Math.max(seconds, 0))}\u00a0s`;
  if (seconds < 5400) return `${number(seconds / 60)}\u00a0min`;
  return seconds < 172800 ? `${number(seconds / 3600, 1)}\u00a0h` : `${number(seconds / 86400, 1)}\u00a0days`;
}

/** In the browser's time zone. */
export function time(seconds: Maybe): string {
  if (seconds == null) return unknown;
  const year = Math.abs(seconds - now()) > 300 * 86400 ? 'numeric' : undefined;
  return new Date(seconds * 1000).toLocaleString(undefined,
    {year, month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23'});
}

/** The start of `2027-03-31`, or of `2027-03`, in the browser's time zone. */
export function dateOf(text: string): Date {
  const [year = 1970, month = 1, day = 1] = text.split('-').map(Number);
  return new Date(year, month - 1, day);
}

export const dayName = (text: string | null) =>
  text === null ? unknown : dateOf(text).toLocaleDateString(undefined, {dateStyle: 'medium'});
export const monthName = (text: string) =>
  dateOf(text).toLocaleDateString(undefined, {year: 'numeric', month: 'long'});

export function plusMonths(text: string, months: number): string {
  const date = dateOf(text);
  date.setMonth(date.getMonth() + months);
  return `${date.getFullYear()}-${String(date.getMonth() + 1).padStart(2, '0')}`;
}

/** `OUT_OF_MEMORY` becomes `Out of memory`. */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ');
