// Writes the files that stewardd serves into bundle/. scripts/page runs this.
import {copyFile, readFile, writeFile} from 'node:fs/promises';
import {build} from 'esbuild';
import {parse} from 'yaml';

await build({
  entryPoints: ['main.tsx'],
  outdir: 'bundle',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  banner: {js: '// The licences of Preact and uPlot are in licences.txt.'},
});
for (const name of ['index.html', 'icon.svg']) await copyFile(name, `bundle/${name}`);

const licences = await Promise.all(['preact', 'uplot'].map(async (name) =>
  `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, 'utf8')}`));
await writeFile('bundle/licences.txt', licences.join('\n'));

const api = parse(await readFile('../../docs/reference/openapi.yaml', 'utf8'), {merge: true, maxAliasCount: -1});
for (const schema of Object.values(api.components.schemas)) {
  if (!schema.properties) continue;
  schema.required = Object.keys(schema.properties).filter((name) => !schema.properties[name]['x-optional']);
  schema.additionalProperties = false;
}
await writeFile('bundle/openapi.json', JSON.stringify(api));
