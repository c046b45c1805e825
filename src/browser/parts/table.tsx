import type {ComponentChildren} from 'preact';
import {number, unknown} from '../format';
import {usePageState} from '../router';
import {Empty} from './layout';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `long` is text that takes a whole line on a phone. */
  kind?: 'number' | 'long';
}

interface Props<Row> {
  rows: Row[];
  /** A column that is false is left out. */
  columns: (Column<Row> | false | null | undefined)[];
  keyOf: (row: Row) => string | number;
  empty: string;
  /** Further rows are behind a button. */
  most?: number;
}

/** Where a table with many columns does not fit, each row becomes a block with labels. */
export function Table<Row>({rows, columns, keyOf, empty, most = 15}: Props<Row>) {
  const shown = columns.flatMap((column) => column || []);
  const [extra, setExtra] = usePageState(`more ${shown[0]?.title} ${empty}`, 0);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  const hidden = rows.length - most - extra;
  const width = shown.length > 6 ? 'wide' : shown.length > 2 ? 'medium' : '';
  return <div class={`table ${width}`}>
    <table>
      <thead><tr>{shown.map(({title, kind}) => <th key={title} scope="col" class={kind}>{title}</th>)}</tr></thead>
      <tbody>
        {rows.slice(0, most + extra).map((row) => <tr key={keyOf(row)}>
          {shown.map(({title, kind, cell}) => {
            const content = cell(row);
            return <td key={title} class={kind} data-title={title} data-unknown={content === unknown || null}>{content}</td>;
          })}
        </tr>)}
      </tbody>
    </table>
    {hidden > 0 && <button type="button" onClick={() => setExtra(extra + 200)}>
      Show {hidden > 200 ? `200 of ${number(hidden)}` : hidden} more
    </button>}
  </div>;
}

export const numeric = <Row, >(title: string, cell: Column<Row>['cell']): Column<Row> => ({title, cell, kind: 'number'});
export const long = <Row, >(title: string, cell: Column<Row>['cell']): Column<Row> => ({title, cell, kind: 'long'});
