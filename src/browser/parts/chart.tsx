import {useContext, useEffect, useMemo, useRef, useState} from 'preact/hooks';
import type uPlot from 'uplot';
import {time} from '../format';
import {ThemeContext} from '../theme';
import {type Axis, createPlot, layersOf, type Line} from './plot';

interface Props {
  label: string;
  times: number[];
  lines: Line[];
  axis: Axis;
  /** For the tooltip. */
  format?: (value: number) => string;
  formatTime?: (seconds: number) => string;
}

const Swatch = ({line}: {line: Line}) => <span class="swatch" style={{background: `var(--${line.colour})`}} />;

/** New data keeps the hidden lines and the tooltip. The arrow keys move the tooltip. */
export function Chart({label, times, lines, axis, format = axis.format, formatTime = time}: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [hidden, setHidden] = useState<string[]>([]);
  const [pointed, setPointed] = useState<number | null>(null);
  const [chosen, setChosen] = useState<number | null>(null);
  const shown = lines.filter((line) => !hidden.includes(line.label));
  const layers = layersOf(shown);
  const look = JSON.stringify([useContext(ThemeContext), axis.top, layers.map((each) => [each.label, each.colour])]);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- `look` has all that the options depend on
  const options = useMemo(() => ({layers, axis}), [look]);

  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const created = plot.current = createPlot(element, options.layers, options.axis, (index) => {
      if (index !== null) setPointed(index);
    });
    const observer = new ResizeObserver(() =>
      created.setSize({width: element.clientWidth, height: element.clientHeight}));
    observer.observe(element);
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, [options]);

  const data = JSON.stringify([times, ...layers.map(({values}) => values)]);
  useEffect(() => plot.current?.setData(JSON.parse(data) as uPlot.AlignedData), [data, options]);

  const move = (event: KeyboardEvent) => {
    const last = times.length - 1;
    const at = chosen ?? last + 1;
    const target = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last}[event.key];
    if (target === undefined) return;
    event.preventDefault();
    setChosen(Math.min(Math.max(target, 0), last));
  };
  const toggle = ({label: name}: Line) =>
    setHidden(hidden.includes(name) ? hidden.filter((each) => each !== name) : [...hidden, name]);
  const index = pointed ?? chosen;
  const moment = index === null ? undefined : times[index];
  return <div class="chart">
    <div class="plot" ref={holder} tabIndex={0} role="img" aria-label={`${label}. The arrow keys give the figures.`}
      onKeyDown={move} onBlur={() => setChosen(null)} onMouseLeave={() => setPointed(null)} />
    <div aria-live={chosen === null ? 'off' : 'polite'}>
      {index !== null && moment !== undefined && <div class={index < times.length / 2 ? 'tooltip right' : 'tooltip'}>
        <strong>{formatTime(moment)}</strong>
        {shown.map((line) => {
          const value = line.values[index];
          return value != null && <p key={line.label}><Swatch line={line} />{line.label}<b>{format(value)}</b></p>;
        })}
      </div>}
    </div>
    <div class="legend">
      {lines.map((line) => <button key={line.label} type="button" aria-pressed={!hidden.includes(line.label)}
        onClick={() => toggle(line)}><Swatch line={line} />{line.label}</button>)}
    </div>
  </div>;
}
