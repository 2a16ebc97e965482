// npm run faults -- kills|mixed|soak|open|overload|floods [NAME=VALUE]...     such as: kills seed=2 kills=10
//
// Each scenario starts the built service, checks what comes out of it, and exits with 1 if a check fails. The head of its
// file says what it does. All need Linux, and `kills` and `mixed` need root for their tmpfs.
import { floods } from './floods.js';
import { kills } from './kills.js';
import { mixed } from './mixed.js';
import { open } from './open.js';
import { overload } from './overload.js';
import { soak } from './soak.js';

const SCENARIOS = new Map(Object.entries({ kills, mixed, soak, open, overload, floods }));

const [name, ...settings] = process.argv.slice(2);
if (!SCENARIOS.has(name)) {
  console.error(`name a scenario: ${[...SCENARIOS.keys()].join(', ')}`);
  process.exit(2);
}
const options = settings.map((each) => each.split('=')).map(([key, value]) => [key, Number(value) || value]);
const { figures, checks } = await SCENARIOS.get(name)(Object.fromEntries(options));
console.log(figures);
for (const [check, holds] of Object.entries(checks)) console.log(`${holds ? 'ok    ' : 'FAILED'} ${check}`);
process.exitCode = Object.values(checks).every(Boolean) ? 0 : 1;
