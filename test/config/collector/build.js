// `npm run build:collector`: builds config/collector/builder.yaml with Go, unless that Collector is in the cache.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';

const manifest = parse(readFileSync(new URL('../../../config/collector/builder.yaml', import.meta.url), 'utf8'));
const key = createHash('sha256').update(JSON.stringify(manifest)).digest('hex').slice(0, 16);
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'trailcheck');

export const COLLECTOR = join(cache, `otelcol-${key}`);

function build() {
  // The builder is released with the components, under the same version.
  const [, version] = manifest.receivers[0].gomod.split(' ');
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'build-'));
  try {
    const config = join(folder, 'builder.yaml');
    writeFileSync(config, stringify({ ...manifest, dist: { ...manifest.dist, output_path: folder } }));
    const builder = `go.opentelemetry.io/collector/cmd/builder@${version}`;
    execFileSync('go', ['run', builder, '--config', config], { cwd: folder, stdio: 'inherit' });
    renameSync(join(folder, manifest.dist.name), COLLECTOR);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (!existsSync(COLLECTOR)) build();
  console.log(COLLECTOR);
}
