// Draws lines with uPlot.
import uPlot from 'uplot';

export interface Line {
  label: string;
  /** The name of a variable in style.css. */
  colour: string;
  values: (number | null)[];
  style?: 'stacked' | 'area' | 'dashed';
}

export interface Axis {
  format: (value: number) => string;
  /** The axis reaches at least this value. */
  top?: number;
  steps?: 'whole' | 'binary';
}

export const seriesColour = (index: number) => `series-${index % 8}`;
const cssValue = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** In the order of drawing. A stacked line has the sum of those below it, which are drawn over it. */
export function layersOf(lines: Line[]): Line[] {
  const stack: Line[] = [];
  for (const line of lines.filter(({style}) => style === 'stacked')) {
    const below = stack[0]?.values ?? [];
    stack.unshift({...line, values: line.values.map((value, at) => value === null ? null : value + (below[at] ?? 0))});
  }
  return [...stack, ...lines.filter(({style}) => style !== 'stacked')];
}

function timeLabels(plot: uPlot, ticks: number[], _axis: number, _space: number, step: number): string[] {
  const span = (plot.scales.x?.max ?? 0) - (plot.scales.x?.min ?? 0);
  const clock = {hour: '2-digit', minute: '2-digit', hourCycle: 'h23', second: step < 60 ? '2-digit' : undefined} as const;
  return ticks.map((tick) => {
    const date = new Date(tick * 1000);
    const isDay = step >= 86400 || (span > 86400 && date.getHours() === 0);
    if (!isDay) return date.toLocaleTimeString(undefined, clock);
    return date.toLocaleDateString(undefined, {month: 'short', day: step < 28 * 86400 ? 'numeric' : undefined});
  });
}

/** A point between two gaps would otherwise not be seen. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from(plot.data[series] ?? []);
  return values.flatMap((value, at) => value != null && values[at - 1] == null && values[at + 1] == null ? at : []);
}

function seriesOf({colour, style}: Line): uPlot.Series {
  const stroke = cssValue(colour);
  return {
    stroke,
    width: style === 'stacked' ? 0 : 1.75,
    fill: style === 'stacked' ? stroke : style === 'area' ? `${stroke}28` : undefined,
    dash: style === 'dashed' ? [6, 5] : undefined,
    points: {show: false, filter: lonePoints, size: 5, fill: stroke},
  };
}

export function createPlot(holder: HTMLElement, layers: Line[], axis: Axis, onCursor: (index: number | null) => void) {
  const style = {stroke: cssValue('soft'), font: '12px system-ui, sans-serif', ticks: {show: false},
    grid: {stroke: cssValue('rule'), width: 1}};
  const incrs = axis.steps && Array.from({length: 50}, (_, at) =>
    axis.steps === 'binary' ? 2 ** at : ([1, 2, 5][at % 3] ?? 1) * 10 ** Math.floor(at / 3));
  return new uPlot({
    width: holder.clientWidth,
    height: holder.clientHeight,
    padding: [10, 18, 0, 0],
    legend: {show: false},
    cursor: {y: false, drag: {x: false, y: false}, points: {show: false}},
    scales: {y: {range: (_, least, most) => [Math.min(least, 0), Math.max(most * 1.03, axis.top ?? 0) || 1]}},
    axes: [
      {...style, size: 26, space: 72, values: timeLabels, grid: {show: false}},
      {...style, size: 58, space: 36, ...incrs && {incrs}, values: (_, ticks) => ticks.map(axis.format)},
    ],
    series: [{}, ...layers.map(seriesOf)],
    hooks: {setLegend: [(plot) => onCursor(plot.cursor.idx ?? null)]},
  }, [[], ...layers.map(() => [])], holder);
}
