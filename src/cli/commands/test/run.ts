import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { plural } from '../../../../processors/util/text.js';
import { readDocument } from '../../../loading/documents/document.js';
import { type FileResult, runTestFile } from '../../../loading/rule-tests/run.js';
import { isFolder } from '../../../loading/rules/sources.js';
import { type Style, safeLine, safeText, styleFor } from '../../../read/reports/terminal.js';
import { UserError } from '../../../util/errors.js';
import { EXIT } from '../../exit.js';

function testFilesIn(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => a.name.localeCompare(b.name));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return /\.test\.ya?ml$/.test(entry.name) ? [path] : [];
    return entry.name.startsWith('.') || entry.name === 'node_modules' ? [] : testFilesIn(path);
  });
}

function report(file: string, { tests, expected }: FileResult, verbose: boolean, { colors }: Style): string {
  const passed = tests.filter(({ failures }) => failures.length === 0).length;
  const mark = (isGood: boolean): string => (isGood ? colors.green('✓') : colors.red('✗'));
  const lines = [
    `${mark(passed === tests.length)} ${safeLine(file)}  ${colors.dim(`${passed} of ${tests.length} passed`)}`,
  ];
  for (const { name, failures } of tests) {
    if (verbose || failures.length > 0) lines.push(`  ${mark(failures.length === 0)} ${safeLine(name)}`);
    for (const { place, message } of failures) lines.push(`    ${colors.dim(safeLine(place))}  ${safeLine(message)}`);
  }
  const unproven = [...expected].filter(([, grades]) => !grades.has('fail')).map(([{ id }]) => id);
  if (unproven.length > 0)
    lines.push(colors.dim(`  no test shows that these can fail: ${safeLine(unproven.join(', '), 200)}`));
  return `${lines.join('\n')}\n`;
}

export async function test(paths: readonly string[], { verbose = false }: { verbose?: boolean }): Promise<void> {
  const files = new Set(paths.flatMap((path) => (isFolder(path) ? testFilesIn(path) : [path])));
  if (files.size === 0) throw new UserError(`no *.test.yaml file is in ${paths.join(', ')}`);
  const style = styleFor(process.stdout);
  let [passed, failed, unusable] = [0, 0, 0];
  for (const file of files) {
    try {
      const result = await runTestFile(readDocument(file, { env: true }));
      process.stdout.write(report(file, result, verbose, style));
      for (const { failures } of result.tests) failures.length > 0 ? failed++ : passed++;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      process.stderr.write(`${safeText(error.message)}\n`);
      unusable++;
    }
  }
  const broken = unusable > 0 ? `, ${plural(unusable, 'file')} could not be used` : '';
  process.stdout.write(`\n${plural(passed, 'test')} passed, ${failed} failed${broken}\n`);
  process.exitCode = unusable > 0 ? EXIT.broken : failed > 0 ? EXIT.failed : EXIT.passed;
}
