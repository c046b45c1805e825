import type {components} from './bundle/types/api';
import {store, stored} from './storage';

/** These types are generated from docs/reference/openapi.yaml. */
export type Api = components['schemas'];
export type Query = Record<string, string | number | null | undefined>;

export class ApiError extends Error {
  /** `status` is 0 if the answer did not come from stewardd. */
  constructor(message: string, readonly status: number) {
    super(message);
  }
}

// Unlike a cookie, the token is not sent to other ports of the same host, such as other ssh tunnels.
const tokenKey = `steward-token ${location.pathname}`;
export const setToken = (token: string | null) => store(tokenKey, token);

export function queryText(query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== '');
  return new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString();
}

async function errorIn(response: Response): Promise<ApiError> {
  const type = response.headers.get('Content-Type') ?? '';
  const text = await response.text();
  if (type.startsWith('application/json') && text.startsWith('{"error"'))
    return new ApiError((JSON.parse(text) as Api['Error']).error, response.status);
  if (type.startsWith('text/plain')) return new ApiError(text.slice(0, 300).trim(), response.status);
  const hasExpired = response.status === 401 || response.type === 'opaqueredirect';
  return new ApiError(hasExpired ? 'Your login has expired. Reload this page.' :
    `stewardd does not answer (status ${response.status} from the proxy).`, 0);
}

async function request<Value>(path: string, body?: object): Promise<Value> {
  const token = stored(tokenKey);
  const response = await fetch(`api/v1/${path}`, {
    headers: {...token && {Authorization: `Bearer ${token}`}, ...body && {'Content-Type': 'application/json'}},
    ...body && {method: 'POST', body: JSON.stringify(body)},
    redirect: 'manual',
    signal: AbortSignal.timeout(body ? 60_000 : 15_000),
  }).catch(() => {
    throw new ApiError('stewardd does not answer.', 0);
  });
  if (!response.ok || response.headers.get('Content-Type') !== 'application/json') throw await errorIn(response);
  return response.json() as Promise<Value>;
}

export const pathOf = (path: string, query: Query = {}) => [path, queryText(query)].filter(Boolean).join('?');
export const get = <Value>(path: string) => request<Value>(path);
export const post = <Value>(path: string, body: object = {}) => request<Value>(path, body);
export const messageOf = (error: unknown) => error instanceof Error ? error.message : String(error);
