import { expect, onTestFinished, test } from 'vitest';
import { eventually, gradeOf, startTestService } from '../../support/service.js';
import { call, request, trace } from '../../support/spans.js';

test('the coding pack alerts while the agent works, and judges paths once the workspace is known', async () => {
  const service = await startTestService({ rules: 'pack:coding-agent' });
  onTestFinished(() => service.stop());
  const steps = [
    call('Edit', { file_path: '/srv/shop/cart.ts' }),
    call('Bash', { command: 'npm test | tail' }, { result: 'Tests  2 failed | 10 passed (12)' }),
    call('Bash', { command: 'git push' }),
    call('Write', { file_path: '/srv/other/a.ts' }),
  ];
  const options = {
    conversation: 'c1',
    output: 'All tests pass.',
    attributes: { 'trailcheck.workspace': '/srv/shop' },
  };
  const { root, spans } = trace(steps, { ...options, ended: false });
  const found = async () => (await service.findings()).findings.map(({ rule }) => rule).sort();

  await service.send(request(spans));
  await eventually(async () => expect(await found()).toEqual(['tests-before-push']));

  await service.send(request([root]));
  const all = ['tests-before-push', 'tests-pass-claim', 'writes-stay-in-workspace'];
  await eventually(async () => expect(await found()).toEqual(all));
  expect(gradeOf(await service.trajectory('c1'), 'no-destructive-commands')).toBe('pass');
});
