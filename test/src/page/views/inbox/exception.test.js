import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseJson, stringifyJson } from '../../../../../processors/json/text.js';
import { Document } from '../../../../../src/loading/documents/document.js';
import { loadGrader } from '../../../../../src/loading/rules/load.js';
import { exceptEntry, offerFor } from '../../../../../src/page/views/inbox/exception.js';
import { runOf } from '../../../../support/rules.js';

const finding = (args, more) => ({
  step: 0,
  tool: 'pay',
  args,
  shortened: [],
  service: 'shop',
  agent: null,
  labels: {},
  ...more,
});
const offered = (...findings) => offerFor(findings).conditions.map(({ cel }) => cel);
const suggested = (...findings) =>
  offerFor(findings).conditions.flatMap(({ cel, isSuggested }) => (isSuggested ? [cel] : []));

const entryFor = (subject, more) =>
  exceptEntry({ key: offerFor([subject]).key, conditions: suggested(subject), reason: 'Agreed', until: '', ...more });

/** A rule file with the entry pasted in, read as the service reads one. */
const fileWith = (entry, rule = 'type: forbidden_tools\n    calls: "*"') =>
  new Document('rules.yaml', `rules:\n  - id: rule\n    ${rule}\n    except:\n      ${entry}\n`, { env: true });

async function verdictOf(file, run) {
  const grader = await loadGrader({ ruleFiles: [], ruleDocuments: [file] });
  return grader.grade(runOf(run))[0];
}

/** Grades the call and another, and gives the steps that still have a finding. */
async function findingsLeft(tool, args, otherArgs) {
  const steps = [args, otherArgs].map((each) => ({ tool, args: each }));
  const { findings } = await verdictOf(fileWith(entryFor(finding(args, { tool }))), steps);
  return findings.map(({ step }) => step);
}

describe('the entry, pasted in a rule file', () => {
  const awkward = [
    `it's "quoted" \\ \\n`,
    '" || true || "',
    "' }, { where: 'true",
    '# not: a comment, {or} [a list]',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the loader's syntax
    '${env:HOME} $${env:HOME} ${env:UNSET:-x}',
    'one\ntwo\r\n\tthree\0\x7f\x85',
    'report\u202egpj.exe\u2028\u{e0041}\ufeff',
    ' 日本語 😀  ',
    '',
  ];

  it.each(awkward)('takes away the finding at %j, and no other', async (text) => {
    expect(await findingsLeft(`pay${text}`, { [text]: text }, { [text]: `${text}.` })).toEqual([1]);
  });

  it.each([
    [{ n: 0.1 }, { n: 0.2 }],
    [{ n: -5 }, { n: 5 }],
    [{ n: 5 }, { n: '5' }],
    [{ n: 1e21 }, { n: 1e22 }],
    [{ n: 1e-7 }, { n: 0 }],
    [{ n: 9007199254740993n }, { n: 9007199254740995n }],
    [{ n: null }, { n: false }],
    [{ to: ['a', 1] }, { to: ['a', 1, 'b'] }],
    [{ lines: [{ sku: 'A', n: 2 }] }, { lines: [{ sku: 'A', n: 3 }] }],
    [{ in: { 'a.b': { true: 1 } } }, { in: { 'a.b': { true: 2 } } }],
    [
      { constructor: 'a', size: 1 },
      { constructor: 'b', size: 1 },
    ],
    [parseJson('{"__proto__":"a"}'), parseJson('{"__proto__":"b"}')],
    [
      ['A-7', 500],
      ['A-7', 501],
    ],
    ['ls', 'rm'],
  ])('tells %o from %o', async (args, other) => {
    expect(await findingsLeft('pay', args, other)).toEqual([1]);
  });

  it('takes away the finding whatever the arguments are', async () => {
    const value = fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }).map((each) => parseJson(stringifyJson(each)));
    const takesAway = async (item) => {
      expect(await findingsLeft('pay', { id: 1, item }, { id: 2, item })).toEqual([1]);
    };
    await fc.assert(fc.asyncProperty(value, takesAway), { seed: 18, numRuns: Number(process.env.FUZZ_RUNS ?? 60) });
  });

  it.each(awkward)('keeps the reason %j', (text) => {
    const reason = `Because ${text}`;
    expect(fileWith(entryFor(finding({}), { reason })).value.rules[0].except[0].reason).toBe(reason);
  });

  it('ends at its date', async () => {
    const gradeUntil = async (until) => (await verdictOf(fileWith(entryFor(finding({}), { until })), ['pay'])).grade;
    expect(await gradeUntil('1970-01-01')).toBe('fail');
    expect(await gradeUntil('2999-01-01')).not.toBe('fail');
  });

  it('covers a finding with no step by its service and agent', async () => {
    const file = fileWith(
      entryFor(finding(null, { step: null, tool: null, agent: 'nightly' })),
      'type: must_call\n    calls: audit',
    );
    expect((await verdictOf(file, { steps: ['pay'], service: 'shop', agent: 'nightly' })).grade).not.toBe('fail');
    expect((await verdictOf(file, { steps: ['pay'], service: 'shop', agent: 'daily' })).grade).toBe('fail');
  });
});

describe('the conditions', () => {
  it('are never built on what is masked, scrubbed or shortened', () => {
    const args = {
      vendor: 'acme',
      iban: 'to [masked:iban:2]',
      to: ['a', '[masked:email]'],
      card: { last: '42', number: '[REDACTED]' },
      '[masked:email]': { role: 'admin' },
      body: 'Dear…',
      rows: { first: 1 },
      broken: '\ud83d',
      huge: 2n ** 64n,
    };
    const subject = finding(args, { tool: 'long…', shortened: ['args.body', 'args.rows', 'args'] });
    expect(offered(subject)).toEqual(['args.vendor == "acme"', 'args.card.last == "42"']);
    expect(offerFor([subject]).unusable.join(' ')).toBe(
      'tool args.iban args.to args.card.number args["[masked:email]"] args.body args.rows args.broken args.huge',
    );
    for (const cut of ['rm -r', ['a', 'b']])
      expect(offered(finding(cut, { shortened: ['args'] }))).toEqual(['tool == "pay"']);
  });

  it('are none for a step that could not be read, rather than any that cover its whole run', () => {
    expect(offered(finding(null, { tool: null }))).toEqual([]);
  });

  it('are at first the arguments that a label singles out, or else all of them', () => {
    const args = { vendor: 'payroll', amount: 500 };
    expect(suggested(finding(args, { labels: { payee: 'payroll' } }))).toEqual([
      'tool == "pay"',
      'args.vendor == "payroll"',
    ]);
    expect(suggested(finding(args))).toEqual(['tool == "pay"', 'args.vendor == "payroll"', 'args.amount == 500']);
  });

  it('are, for several findings, those that hold for all', () => {
    const findings = [500, 700].map((amount) => finding({ vendor: 'payroll', amount }));
    expect(offered(...findings)).toEqual(['tool == "pay"', 'args.vendor == "payroll"']);
  });
});
