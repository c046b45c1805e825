import type {Api} from '../api';
import {hours, money, number} from '../format';
import {type Column, numeric} from './table';

type Use = Pick<Api['Member'], 'running' | 'waiting' | 'month'>;

/** What an account or a member has in the queue now, and has used in the month. */
export function columnsOfUse<Row extends Use>(currency: string | null): Column<Row>[] {
  return [
    numeric('Running', (row) => number(row.running)),
    numeric('Waiting', (row) => number(row.waiting)),
    ...currency === null ? [] : [
      numeric<Row>('Runs', ({month}) => number(month?.runs)),
      numeric<Row>('CPU hours', ({month}) => hours(month?.cpu_seconds)),
      numeric<Row>('GPU hours', ({month}) => hours(month?.gpu_seconds)),
      numeric<Row>('Cost', ({month}) => money(month?.cost, currency)),
    ],
  ];
}
