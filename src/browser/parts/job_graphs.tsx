import type {Api} from '../api';
import {compact, number, size} from '../format';
import {Chart} from './chart';
import {Card} from './layout';
import {type Axis, type Line, seriesColour} from './plot';

/** The graphs of one run. */
export function JobGraphs({series, run}: {series: Api['RunSeries'], run: Api['Run']}) {
  const count = Math.max(...series.lines.map(({values}) => values.length));
  const times = Array.from({length: count}, (_, index) => series.start + (index + 0.5) * series.step);
  const padded = (values: Line['values']) => times.map((_, index) => values[index] ?? null);
  const whole = (metric: string, label: string, colour: string, style?: Line['style']): Line[] =>
    series.lines.filter((line) => line.metric === metric && line.gpu === null)
      .map(({values}) => ({label, colour, style, values: padded(values)}));
  const eachGpu = (metric: string, label: string): Line[] => {
    const own = series.lines.filter((line) => line.metric === metric && line.gpu !== null);
    if (own.length === 0) return whole(metric, label, 'violet', 'area');
    return own.map(({gpu, values}, index) => ({label: `GPU ${gpu}`, colour: seriesColour(index), values: padded(values)}));
  };
  const withLimit = (lines: Line[], label: string, limit: number | null | undefined): Line[] =>
    lines.length > 0 && limit ? [...lines, {label, colour: 'soft', style: 'dashed', values: times.map(() => limit)}] : lines;

  const bytes: Axis = {format: size, steps: 'binary'};
  const percentage: Axis = {format: (value) => `${number(value)}%`, top: 100};
  const graphs: [string, Line[], Axis][] = [
    ['Busy CPUs', withLimit([...whole('cpus_busy', 'Mean', 'blue', 'area'), ...whole('cpus_busy_peak', 'Peak', 'teal')],
      'Reserved', run.cpus), {format: compact}],
    [run.node_count > 1 ? 'Memory on the fullest node' : 'Memory',
      withLimit([...whole('memory_bytes', 'Used', 'green', 'area'), ...whole('cache_bytes', 'Page cache', 'amber')],
        'Reserved', run.memory_reserved && run.memory_reserved / run.node_count), bytes],
    ['Busy GPUs', eachGpu('gpu_percent', run.gpus > 1 ? 'Mean of all GPUs' : 'GPU'), percentage],
    ['GPU memory', withLimit(eachGpu('gpu_memory_bytes', 'Fullest GPU'), 'Size', run.measurement?.all_gpus?.memory_size),
      bytes],
    ['Inside the GPUs', [...whole('gpu_sm_percent', 'SMs', 'violet'), ...whole('gpu_tensor_percent', 'Tensor cores', 'teal')],
      percentage],
    ['Local disks, per second', [...whole('read_bytes_per_second', 'Read', 'blue'),
      ...whole('written_bytes_per_second', 'Written', 'orange')], bytes],
  ];
  const formatTime = (seconds: number) => new Date(seconds * 1000).toLocaleString();
  return <div class="pairs">
    {graphs.filter(([, lines]) => lines.length > 0).map(([title, lines, axis]) => <Card key={title} title={title}>
      <Chart label={title} times={times} lines={lines} axis={axis} formatTime={formatTime} />
    </Card>)}
  </div>;
}
