// Pieces of a page. Text only ever becomes text nodes, so nothing from Slurm can be markup.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {...Child} children
 */
export function element(tag, attributes, ...children) {
  const result = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) result.setAttribute(name, value);
  result.append(...children);
  return result;
}

/** @param {string} text */
export const empty = (text) => element('p', {class: 'empty'}, text);

/** @param {string} text */
export const soft = (text) => element('p', {class: 'soft'}, text);

/** @param {number} share */
export function meter(share) {
  const filled = element('span', {});
  filled.style.width = `${Math.min(share || 0, 1) * 100}%`;
  return element('div', {class: 'meter'}, filled);
}

/**
 * @param {string} name The label for screen readers.
 * @param {string[]} headings A heading that starts with # marks a column of numbers.
 * @param {Child[][]} rows
 */
export function table(name, headings, rows) {
  const kind = (/** @type {number} */ column) => ({class: headings[column].startsWith('#') ? 'number' : ''});
  const head = headings.map((text, column) => element('th', {scope: 'col', ...kind(column)}, text.replace('#', '')));
  const body = rows.map((row) => element('tr', {}, ...row.map((cell, column) => element('td', kind(column), cell))));
  return element('div', {class: 'scroll', tabindex: '0', role: 'group', 'aria-label': name, 'data-key': name},
    element('table', {}, element('thead', {}, element('tr', {}, ...head)), element('tbody', {}, ...body)));
}

/**
 * A small amount gets more places, so that it is not shown as zero.
 * @param {?number | undefined} value @param {number} places
 */
export function number(value, places = 0) {
  const isSmall = value && Math.abs(value) < 10 ** -places;
  const digits = isSmall ? {maximumSignificantDigits: 2} : {minimumFractionDigits: places, maximumFractionDigits: places};
  return value?.toLocaleString(undefined, digits) ?? '–';
}

/**
 * A share below 1 is never rounded up to 100%.
 * @param {?number | undefined} share
 */
export function percent(share) {
  if (typeof share !== 'number' || !Number.isFinite(share)) return '–';
  return share > 0.99 && share < 1 ? `${number(Math.floor(share * 1000) / 10, 1)}%` : `${number(share * 100)}%`;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {?number | undefined} seconds */
export function duration(seconds) {
  if (seconds === null || seconds === undefined) return '–';
  if (seconds < 90) return `${number(Math.round(Math.max(seconds, 0)))} s`;
  if (seconds < 5400) return `${number(seconds / 60)} min`;
  return seconds < 172800 ? `${number(seconds / 3600, 1)} h` : `${number(seconds / 86400, 1)} days`;
}

/** @param {import('./api.js').Cluster} cluster @param {import('./api.js').Source} source */
export function isStale(cluster, source) {
  // What comes from accounting is read ten times less often.
  const factor = source.name === 'efficiency' || source.name === 'associations' ? 10 : 1;
  return source.time !== null && (!source.is_up || cluster.now - source.time > cluster.stale_after * factor);
}

/**
 * A card for one data source. It shows a notice if the source is missing, hidden or stale.
 * @template Value
 * @param {import('./api.js').Cluster} cluster @param {string} title @param {string} name
 * @param {?Value} value @param {(value: Value) => Child[]} content
 * @param {string[]} others Other sources that the card uses.
 */
export function card(cluster, title, name, value, content, others = []) {
  const old = cluster.sources.find((each) => [name, ...others].includes(each.name) && isStale(cluster, each));
  const source = cluster.sources.find((each) => each.name === name);
  const result = element('section', {class: 'card'}, element('h2', {}, title));
  if (value && old) {
    result.classList.add('stale');
    result.append(element('p', {class: 'stale-mark'}, `As of ${duration(cluster.now - Number(old.time))} ago`));
  }
  if (value) result.append(...content(value));
  else if (!source) result.append(empty('Not in use on this cluster.'));
  else result.append(empty(source.is_hidden ? 'Private on this cluster.' : 'Could not be read.'));
  return result;
}
