// The wrappers tell the guard all that the call's spans will tell a grade.
import { resources } from '@opentelemetry/sdk-node';
import { expect, it } from 'vitest';
import { run, tool } from '../../../instrumentation/index.js';
import { createGuard } from '../../../src/guard/index.js';
import { recordSpans } from '../recorder.js';

// An app may use a wrapper before it registers its SDK.
run({ agent: 'early' }, () => {});
recordSpans({
  resource: resources.resourceFromAttributes({ 'deployment.environment': 'production', 'cloud.region': 'eu' }),
});

it.each([
  [{ agent: 'lead' }, {}, true],
  [{ agent: 'helper' }, {}, false],
  [{ version: '2' }, {}, true],
  [{ version: '7' }, {}, false],
  [{ environment: 'production' }, {}, true],
  [{ environment: 'staging' }, {}, false],
  [{}, { agent: 'helper' }, true],
  [{}, { agent: 'lead' }, false],
  [{}, { where: '"cloud.region" in attributes' }, true],
])("a set for %j that forbids the calls %j refuses a sub-agent's: %s", async (applies_to, calls, isRefused) => {
  const rules = [{ id: 'none', type: 'forbidden_tools', guard: 'deny', calls }];
  const pay = tool('pay', () => ({ refused: false }), { guard: await createGuard({ rules: { applies_to, rules } }) });
  const delegate = () => run({ agent: 'helper', version: '7' }, () => pay({}));
  expect((await run({ agent: 'lead', version: '2', conversation: 'c' }, delegate)).refused).toBe(isRefused);
});
