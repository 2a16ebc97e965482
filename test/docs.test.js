// The rule examples are run by engine/rule-tests.test.js, and the code examples by the tests of their own parts.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configSchema } from '../src/loading/config/schema.js';
import { Document } from '../src/loading/documents/document.js';
import { loadGrader } from '../src/loading/rules/load.js';
import { scratch } from './support/scratch.js';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? [`docs/${name}`] : [])),
];
const read = (path) => readFileSync(path, 'utf8');
const prose = (page) => read(page).replace(/^```.*?^```/gms, '');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
const anchors = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('every link and path in %s leads somewhere', (page) => {
  const links = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, file, anchor]) => {
    const target = file ? resolve(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !anchors(target).includes(anchor));
  });
  const paths = [...prose(page).matchAll(/`((?:src|processors|test|config|examples|bench)\/[\w./-]*)`/g)];
  expect([...broken, ...paths.filter(([, path]) => !existsSync(path))].map(([text]) => text)).toEqual([]);
});

test('the README links to every page', () => {
  expect(PAGES.slice(1).filter((page) => !read('README.md').includes(`](${page}`))).toEqual([]);
});

test("the README's example is the one that the tests run", () => {
  expect([...blocks('README.md', 'js'), ...blocks('README.md', 'yaml')]).toEqual([
    read('examples/quick-start/agent.js'),
    read('examples/quick-start/rules.yaml'),
  ]);
});

const standIn = (variable) =>
  /URL|HOOK$/.test(variable)
    ? 'https://example.com/hook'
    : `whsec_${Buffer.from(variable.padEnd(32)).toString('base64')}`;

test('every config and rule set in the docs is valid', async () => {
  const folder = scratch();
  const checked = { configs: 0, ruleSets: 0 };
  for (const page of PAGES) {
    for (const block of blocks(page, 'yaml')) {
      const text = block.replace(/\$\{env:(\w+)\}/g, (_, name) => standIn(name));
      const value = parse(text);
      if (
        ['receivers', 'auth', 'assembly', 'storage', 'cluster'].some((key) => key in value) ||
        Array.isArray(value.exporters)
      ) {
        new Document(page, text).parse(configSchema);
        checked.configs++;
      } else if (value.rules?.[0]?.type && !value.tests && !text.includes('module:') && !value.id) {
        await loadGrader({ ruleFiles: [folder.write(page, text)] });
        checked.ruleSets++;
      }
    }
  }
  expect(Math.min(checked.configs, checked.ruleSets)).toBeGreaterThan(2);
});

test('the Python in the docs is from the examples, which the server tests run', () => {
  const examples = ['agent.py', 'guard/with_pydantic_ai.py'].map((name) => readFileSync(`examples/python/${name}`));
  const blocks = [...readFileSync('docs/python.md', 'utf8').matchAll(/```python\n(.*?)```/gs)];
  expect(blocks).not.toEqual([]);
  for (const [, code] of blocks) expect(examples.join()).toContain(code);
});
