import { cpSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Catalog } from '../../src/storage/catalog.js';
import { Database } from '../../src/storage/database.js';
import { packVerdicts, unpackVerdicts } from '../../src/storage/packing.js';
import { Wordings } from '../../src/storage/wordings.js';
import { scratch } from '../support/scratch.js';

const TRACE = 'a'.repeat(32);
const published = (more = {}) => ({
  verdict: {
    ...{ id: 'f'.repeat(16), ruleset: 'shop', ruleset_hash: 'abc', mode: 'active', rule: 'pii', kind: 'invariant' },
    ...{ severity: 'warning', scope: 'trace', trace_id: TRACE, grade: 'pass', score: 1, reason: null },
    ...{ explanation: 'no violation', revision: 1, ...more },
  },
  findings: [],
  counted: true,
});

function open() {
  const database = Database.open(scratch().path);
  onTestFinished(() => database.close());
  return [database, new Wordings(database)];
}

test('verdicts that differ in any one thing come back as they were, and only stock words are shared', () => {
  const [database, wordings] = open();
  const verdicts = [
    ...[{}, { id: '0'.repeat(16) }, { ruleset: 'other' }, { ruleset_hash: 'def' }, { mode: 'shadow' }, { rule: 'x' }],
    ...[{ kind: 'outcome' }, { severity: 'info' }, { scope: 'conversation' }, { trace_id: 'b'.repeat(32) }],
    ...[{ grade: 'not_applicable' }, { score: null }, { score: 0.5 }, { reason: 'gap' }, { revision: 2 }],
    ...[{ labels: { id: 'team' } }, { explanation: 'Ann was refunded' }, { explanation: 'nothing to judge' }],
  ].map(published);
  const text = JSON.stringify(packVerdicts(verdicts, TRACE, wordings));
  expect(text).toMatch(/^\[\["f{16}",1],\["0{16}",1],/);
  expect(unpackVerdicts(JSON.parse(text), TRACE, new Wordings(database))).toEqual(verdicts);
  expect(database.all('SELECT wording FROM wordings').join()).not.toMatch(/Ann|a{32}|f{16}/);
});

test('a wording that was rolled back is stored again', () => {
  const [database, wordings] = open();
  const failing = () => {
    wordings.numberOf(published().verdict);
    throw new Error('the disk is full');
  };
  expect(() => database.transaction(failing)).toThrow('the disk is full');
  expect(new Wordings(database).at(wordings.numberOf(published().verdict)).rule).toBe('pii');
});

test('a store of format 1 can be read without being upgraded', () => {
  const { path } = scratch();
  cpSync('test/fixtures/stores/format-1/store', path, { recursive: true });
  const database = Database.openToRead(path);
  onTestFinished(() => database.close());
  const catalog = new Catalog(database);
  const { verdicts } = catalog.conversation(catalog.keyOf('unapproved'));
  expect(verdicts.map(({ verdict }) => verdict.grade)).toContain('fail');
});
