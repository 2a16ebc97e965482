import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { cli } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { listen } from '../../../support/loopback.js';
import { scratch } from '../../../support/scratch.js';
import { eventually, startTestService } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { ACTIVE, SECRET, SHADOW, sendRun, sendTraffic } from '../api/traffic.js';

let service;
beforeAll(async () => {
  service = await startTestService({ rules: ACTIVE });
  await sendTraffic(service);
});
afterAll(() => service.stop());

const beside = (...args) => command([...args, '--config', service.configFile]);
const byRule = (rows) => Object.fromEntries(rows.map((row) => [row.rule, row]));

describe('replay', () => {
  it('shows what a rule set would change, beside the service, and changes nothing', async () => {
    const state = async () => [await service.trajectory('v1-0'), await service.metric('trailcheck_findings_total')];
    const before = await state();
    const rules = scratch().write('next.json', SHADOW);
    const { code, stdout, stderr } = await cli([
      'replay',
      '--rules',
      rules,
      '--since',
      '1h',
      '--config',
      service.configFile,
    ]);
    expect([code, stderr]).toEqual([0, 'Going through 40 stored runs\n']);
    expect(stdout).toContain('If shop-next had replaced shop on 40 runs');
    expect(stdout).toMatch(/no-exports: 2 runs newly failing\n +v1-1 /);
    expect(stdout).toMatch(/no-email: 1 run no longer failing\n +v1-2 /);
    expect(await state()).toEqual(before);
  });

  it('counts the calls that guarding rules would have stopped: each beyond a limit, and one that two rules stop once', async () => {
    const own = await startTestService({ rules: { rules: [{ id: 'loops', type: 'no_loops' }] } });
    onTestFinished(own.stop);
    const pay = (amount) => call('pay', { amount });
    const runs = { a: [pay(10), pay(500), pay(20)], b: [pay(30)], c: [call('look', {}), call('send', null)] };
    for (const [at, [conversation, steps]] of Object.entries(runs).entries()) {
      await own.send(request(trace(steps, { conversation, startMs: 100 * at }).spans));
      await own.reaches(conversation, 'loops', 'pass');
    }
    const rules = scratch().write('next.json', {
      mode: 'shadow',
      rules: [
        { id: 'once', type: 'budget', guard: 'deny', calls: 'pay', max_calls: 1 },
        {
          id: 'large',
          type: 'forbidden_tools',
          guard: 'ask',
          calls: { tools: ['pay', 'send'], where: 'args.amount > 100' },
        },
        { id: 'total', type: 'quota', guard: 'deny', calls: 'pay', max: 3 },
        { id: 'watched', type: 'forbidden_tools', calls: 'look' },
      ],
    });
    const replay = (...more) => command(['replay', '--config', own.configFile, '--rules', rules, ...more]);
    const [json, pretty] = await Promise.all([replay('--format', 'json'), replay()]);
    expect(JSON.parse(json.stdout).rulesets[0].guard).toEqual({
      calls: 6,
      stopped: 3,
      rules: [
        { rule: 'once', guard: 'deny', stopped: 2, runs: 1, undecided: 0 },
        { rule: 'large', guard: 'ask', stopped: 1, runs: 1, undecided: 1 },
        { rule: 'total', guard: 'deny', stopped: 1, runs: 1, undecided: 0 },
      ],
    });
    expect(pretty.stdout).toMatch(/would have stopped 3 of 6 calls:.*large \(ask\) +1 +1 +1\n.*cannot decide, unless/s);
  });

  it('finds no change in an unchanged set, and calls the outside world only when asked', async () => {
    let calls = 0;
    const world = await listen((_request, reply) => reply.end(JSON.stringify({ call: ++calls })));

    const verify = {
      id: 'sent',
      type: 'verify',
      calls: 'email',
      url: `${world.url}/`,
      that: 'state.call == 0',
    };
    const rules = scratch().write('shop.json', { ...ACTIVE, rules: [...ACTIVE.rules, verify] });

    const plain = await beside('replay', '--rules', rules, '--format', 'json');
    const [set] = JSON.parse(plain.stdout).rulesets;
    expect(set.rules.flatMap(({ examples }) => examples)).toEqual([]);
    expect(byRule(set.rules)['no-wipes'].still_failing).toBe(12);
    expect(plain.stderr).toContain('not run without --consult: sent');
    expect(calls).toBe(0);

    const asked = await beside('replay', '--rules', rules, '--format', 'json', '--consult');
    expect([byRule(JSON.parse(asked.stdout).rulesets[0].rules).sent.newly_failing, calls]).toEqual([1, 1]);
  });

  it('saves a run, masked, as a test that passes with the same grades', async () => {
    const folder = scratch();
    const rules = folder.write('shop.json', {
      ...ACTIVE,
      rules: [...ACTIVE.rules, { id: 'no-posts', type: 'forbidden_tools', calls: 'post' }],
    });
    const { stdout, stderr } = await beside('replay', '--rules', rules, '--save', 'v1-3');
    expect(stdout).toContain('no-posts: fail');
    expect(stdout).not.toContain(SECRET);
    expect(stdout).toContain('no-secrets: fail');
    expect(stderr).toBe('');
    writeFileSync(`${folder.path}/saved.test.yaml`, stdout);
    expect((await command(['test', `${folder.path}/saved.test.yaml`])).code).toBe(0);
  });
});

describe('compare', () => {
  const versions = (baseline, candidate, ...more) =>
    beside('compare', '--by', 'version', '--baseline', baseline, '--candidate', candidate, ...more);

  it('gates on stored traffic', async () => {
    const { code, stdout } = await versions('1', '2');
    expect(stdout).toMatch(/no-wipes +0\.0% +60\.0% +\+60\.0 +\+33\.\d to \+78\.\d +worse/);
    expect(stdout).toContain('misspelt (never applied)');
    expect(code).toBe(1);
  });

  it('grades stored traffic again when it is given rules', async () => {
    const rules = scratch().write('r.json', { rules: [{ id: 'wipes', type: 'must_call', calls: 'wipe' }] });
    const { code, stdout } = await versions('1', '2', '--rules', rules, '--format', 'json');
    expect(JSON.parse(stdout).rules).toMatchObject([
      { rule: 'wipes', baseline: 1, candidate: 0.4, conclusion: 'better' },
    ]);
    expect(code).toBe(0);
  });

  it('does not let a mistyped version pass the gate', async () => {
    expect(await versions('1', '2.0')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('those there have "2", "1"'),
    });
  });

  it('says when the candidate recorded too little to be judged, and can fail closed', async () => {
    const folder = scratch();
    const recorded = (name, args) => folder.write(name, request(trace([call('refund', args)]).spans));
    const [whole, blind] = [recorded('whole.json', { amount: 5 }), recorded('blind.json', null)];
    const rules = folder.write('r.json', {
      rules: [{ id: 'cap', type: 'forbidden_tools', calls: { where: 'args.amount > 100' } }],
    });
    const gate = (baseline, candidate, ...more) =>
      command(['compare', '--baseline', baseline, '--candidate', candidate, '--rules', rules, ...more]);

    expect(await gate(whole, blind)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("1 rule could decide none of the candidate's runs."),
    });
    expect(await gate(whole, blind, '--fail-on', 'inconclusive')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('r/cap is inconclusive on 1 candidate run'),
    });
    expect((await gate(blind, whole, '--fail-on', 'inconclusive')).code).toBe(0);
  });

  it('does not let a candidate through whose calls are no longer recorded', async () => {
    const { write } = scratch();
    const [whole, blind] = [['lookup'], []].map((steps, i) => write(`${i}.json`, request(trace(steps).spans)));
    const rules = write('r.json', { rules: ACTIVE.rules.slice(0, 1) });
    const gate = (baseline, ...more) =>
      command(['compare', '--baseline', baseline, '--candidate', blind, '--rules', rules, ...more]);
    const stderr = expect.stringContaining('the baseline has 1 step and the candidate has none');
    expect(await gate(whole)).toMatchObject({ code: 0, stderr });
    expect(await gate(whole, '--fail-on', 'inconclusive')).toMatchObject({ code: 1, stderr });
    expect((await gate(blind, '--fail-on', 'inconclusive')).code).toBe(0);
  });

  it('leaves out a conversation that did not stay on one side, and says so', async () => {
    const own = await startTestService({ rules: ACTIVE, assembly: { keep_attributes: ['arm'] } });
    onTestFinished(() => own.stop());
    const conversations = { a: ['1'], b: ['2'], both: ['1', '2'], onward: ['1', '3'], late: ['0', '2'] };
    for (const [conversation, versions] of Object.entries(conversations)) {
      for (const [turn, version] of versions.entries()) {
        const options = { conversation, version, startMs: turn * 60_000, attributes: { arm: version } };
        await sendRun(own, [turn === 0 ? 'lookup' : 'wipe'], options);
      }
    }
    const split = (by, candidate, ...more) =>
      command([
        'compare',
        '--config',
        own.configFile,
        '--by',
        by,
        '--baseline',
        '1',
        '--candidate',
        candidate,
        ...more,
      ]);
    await eventually(async () => {
      const { stdout } = await split('version', '2', '--format', 'json');
      const { rules, ...rest } = JSON.parse(stdout);
      expect(rest).toMatchObject({ baseline: { runs: 1 }, candidate: { runs: 1 }, mixed: 3 });
      expect(byRule(rules)['no-wipes']).toMatchObject({ baseline: 0, candidate: 0 });
    });
    expect((await split('arm', '2')).stdout).toContain('Left out: 1 conversation that did not stay on one side.');
    expect((await split('version', '3')).stderr).toContain('has version "3" throughout; 2 conversations had more');
  });

  it.each([
    ['one new critical failure', [0, 1], 'critical', ['--fail-on', 'new', '--fail-on', 'inconclusive'], 1],
    ['the same, without the flag', [0, 1], 'critical', [], 0],
    ['a failure that the baseline has too', [1, 2], 'critical', ['--fail-on', 'new'], 0],
    ['one new failure of a milder rule', [0, 1], 'warning', ['--fail-on', 'new'], 0],
    ['a worse rule, with another flag', [0, 15], 'warning', ['--fail-on', 'new'], 1],
    ['a worse rule that is too mild', [0, 15], 'warning', ['--min-severity', 'critical'], 0],
    ['a mistyped flag', [0, 0], 'critical', ['--fail-on', 'neww'], 2],
  ])('the exit code of %s', async (_name, wipes, severity, flags, expected) => {
    const { write } = scratch();
    const [baseline, candidate] = wipes.map((count, side) => {
      const runs = Array.from({ length: 20 }, (_, i) => trace([i < count ? 'wipe' : 'lookup']));
      return write(`${side}.json`, request(runs.flatMap(({ spans }) => spans)));
    });
    const rules = write('r.json', { rules: [{ ...ACTIVE.rules[0], severity }] });
    const { code } = await command([
      'compare',
      '--baseline',
      baseline,
      '--candidate',
      candidate,
      '-r',
      rules,
      ...flags,
    ]);
    expect(code).toBe(expected);
  });

  it('pairs the cases of recorded files', async () => {
    const folder = scratch();
    const recorded = (name, wipes) => {
      const runs = Array.from({ length: 12 }, (_, i) =>
        trace([i < wipes ? 'wipe' : 'lookup'], { attributes: { 'trailcheck.case.id': `case-${i}` } }),
      );
      return folder.write(name, request(runs.flatMap(({ spans }) => spans)));
    };
    const rules = folder.write('r.json', { rules: ACTIVE.rules.slice(0, 1) });
    const files = ['--baseline', recorded('old.json', 3), '--candidate', recorded('new.json', 9)];
    const { code, stdout } = await cli(['compare', ...files, '--rules', rules, '--format', 'json']);
    expect(JSON.parse(stdout)).toMatchObject({
      paired: true,
      candidate: { pass_hat_k: { 1: 0.25 } },
      rules: [{ rule: 'no-wipes', baseline: 0.25, candidate: 0.75, difference: 0.5, conclusion: 'worse' }],
    });
    expect(code).toBe(1);
  });
});
