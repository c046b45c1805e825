import {useState} from 'preact/hooks';
import type {Api} from '../api';
import {number, size} from '../format';
import {Link} from '../router';
import type {Colour} from './layout';

type Node = Api['NodeState'];

/** `reason` is for a node to which Slurm gives none. */
export const nodeClasses: Record<Api['NodeClass'], {label: string, colour: Colour, reason?: string}> = {
  allocated: {label: 'in use', colour: 'blue'},
  idle: {label: 'idle', colour: 'grey'},
  reserved: {label: 'reserved', colour: 'green'},
  draining: {label: 'draining', colour: 'orange'},
  drained: {label: 'drained', colour: 'amber'},
  maintenance: {label: 'in maintenance', colour: 'violet', reason: 'Maintenance reservation'},
  rebooting: {label: 'rebooting', colour: 'teal', reason: 'Rebooting or powering down'},
  down: {label: 'down', colour: 'red', reason: 'Not responding'},
};

/** The classes that have any of these nodes, each with a text such as "2 drained". */
export function countsByClass(nodes: Node[]) {
  return Object.entries(nodeClasses).flatMap(([kind, {label}]) => {
    const count = nodes.filter((node) => node.class === kind).length;
    return count > 0 ? [{kind, text: `${number(count)} ${label}`}] : [];
  });
}

function details(node: Node): string {
  return [`${node.name}: ${node.state}`, `${node.allocated_cpus} of ${node.cpus} CPUs`, `load ${number(node.load, 1)}`,
    `${size(node.allocated_memory)} of ${size(node.memory)}`, node.partitions.join(', '), node.reason,
  ].filter(Boolean).join(' · ');
}

/** Blocks of at most 50 nodes whose names begin alike. */
function blocksOf(nodes: Node[]): Node[][] {
  const stem = (node?: Node) => node?.name.replace(/\d.*/, '');
  const blocks: Node[][] = [];
  for (const node of nodes) {
    const last = blocks.at(-1);
    if (last && last.length < 50 && stem(last[0]) === stem(node)) last.push(node);
    else blocks.push([node]);
  }
  return blocks;
}

/** The whole map is one stop for the Tab key, and the arrow keys move within it. */
function move(event: KeyboardEvent) {
  const cells = [...(event.currentTarget as HTMLElement).querySelectorAll('a')];
  const index = cells.findIndex((cell) => cell === event.target);
  const row = [...cells[index]?.parentElement?.children ?? []] as HTMLElement[];
  const columns = row.filter((cell) => cell.offsetTop === row[0]?.offsetTop).length;
  const target = {ArrowLeft: index - 1, ArrowRight: index + 1, ArrowUp: index - columns, ArrowDown: index + columns,
    Home: 0, End: cells.length - 1}[event.key];
  if (target === undefined) return;
  event.preventDefault();
  cells[target]?.focus();
}

function Cells({nodes, showsNames, focused}: {nodes: Node[], showsNames: boolean, focused?: string}) {
  return <div class="cells">
    {nodes.map((node) => <Link key={node.name} to={{page: 'node', id: node.name}} class={`node ${node.class}`}
      data-name={node.name} tabIndex={node.name === focused ? 0 : -1} aria-label={`${node.name}: ${node.state}`}
      style={{'--used': `${node.allocated_cpus / Math.max(node.cpus, 1) * 100}%`}}>{showsNames && node.name}</Link>)}
  </div>;
}

/** Only this line is drawn again when the pointer moves. */
function Details({nodes, children}: {nodes: Node[], children: preact.JSX.Element}) {
  const [name, setName] = useState<string>();
  const select = (event: Event) => setName((event.target as HTMLElement).dataset.name ?? name);
  const node = nodes.find((each) => each.name === name);
  return <div onPointerOver={select} onFocusIn={select}>
    {children}
    <p class="node-details">{node ? details(node) : 'Choose a node to open its page. The arrow keys move between nodes.'}</p>
  </div>;
}

export function NodeMap({nodes}: {nodes: Node[]}) {
  const isSmall = nodes.length <= 64;
  const focused = nodes[0]?.name;
  return <>
    <div class="legend">
      {countsByClass(nodes).map(({kind, text}) => <span key={kind}><span class={`node ${kind}`} />{text}</span>)}
    </div>
    <Details nodes={nodes}>
      <div class={isSmall ? 'map small' : 'map'} role="group" aria-label="Nodes" onKeyDown={move}>
        {(isSmall ? [nodes] : blocksOf(nodes)).map((block) => <div key={block[0]?.name}>
          {!isSmall && <h3>{block[0]?.name}{block.length > 1 && ` – ${block.at(-1)?.name}`}</h3>}
          <Cells nodes={block} showsNames={isSmall} focused={focused} />
        </div>)}
      </div>
    </Details>
  </>;
}
