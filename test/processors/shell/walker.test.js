// The commands here are only ever parsed.
import { describe, expect, test } from 'vitest';
import { walk } from '../../../processors/shell/walker.js';

const read = (command) => walk(command, '/ws', '/ws');
const lines = (command) => read(command).commands.map(({ program, args }) => [program, ...args].join(' '));

describe('the commands that would run', () => {
  test.each([
    ['a 1 && b || c; d | e & f', ['a 1', 'b', 'c', 'd', 'e', 'f']],
    ['(a; { b; }) && if c; then d; elif e; then f; else g; fi', ['a', 'b', 'c', 'd', 'e', 'f', 'g']],
    ['a "$(b)" `c` <(d)', ['b', 'c', 'd', 'a … … /dev/fd/10']],
    ['[[ -n $(a) ]] && (( $(b) > 1 )); case $(c) in x) d;; esac', ['a', 'b', 'c', 'd']],
    ["/usr/bin/a 'b c' d\\ e \"f\"g $'h'", ['a b c d e fg h']],
    ['X="1 2"; a $X "$X" $Y ~/z "~"', ['a 1 2 1 2 … ~/z ~']],
    ['X=1; (X=2); X=3 a $X; a $X', ['a 1', 'a 1']],
    ['X=1; if a; then X=2; fi; b $X', ['a', 'b …']],
    ['X=(1 2); a "$X" x{a,b}', ['a 1 2 xa xb']],
    ['for x in 1 2; do a $x; done', ['a 1', 'a 2']],
    ['f() { a "$1"; }; g() { b; }; f 1', ['f 1', 'a 1']],
    ['sudo -u me env X=1 timeout 5 a', ['sudo -u me env X=1 timeout 5 a', 'env X=1 timeout 5 a', 'timeout 5 a', 'a']],
    ['npx -y a@2 b', ['npx -y a@2 b', 'a b']],
    ['python3.12 -m pytest -q', ['python3.12 -m pytest -q', 'pytest -q']],
    ['command -v a', ['command -v a']],
    ['echo 1 2 | xargs -n1 a', ['echo 1 2', 'xargs -n1 a', 'a 1 2']],
    ['find src -name "*.o" -exec a {} +', ['find src -name *.o -exec a {} +', 'a src/**/*.o']],
    ['bash -lc \'a "$1"\' _ 1', ['bash -lc a "$1" _ 1', 'a 1']],
    ['bash <<EOF\na\nEOF', ['bash', 'a']],
    ["cat <<'EOF'\n$(a)\nEOF", ['cat']],
    ['cat <<EOF\n$(a)\nEOF', ['a', 'cat']],
    ["cat > x.sh <<'EOF'\na\nEOF\nsh x.sh", ['cat', 'sh x.sh', 'a']],
    ['{ echo a; echo b; } > x.sh; . x.sh', ['echo a', 'echo b', '. x.sh', 'a', 'b']],
    ['eval "$(ssh-agent)"', ['ssh-agent', 'eval …']],
    ['a # b; c', ['a']],
    [
      ['bash', '-lc', 'a; b'],
      ['bash -lc a; b', 'a', 'b'],
    ],
    [['a', '$X', ';', 'b'], ['a $X ; b']],
  ])('%j', (command, expected) => {
    expect(lines(command)).toEqual(expected);
    expect(read(command).unread).toBeUndefined();
  });

  test('each has the operator that follows it', () => {
    const { commands } = read('(a; sudo b) && c | d || e & f');
    expect(commands.map(({ program, next }) => program + next).join(' ')).toBe('a; sudo&& b&& c| d|| e& f;');
  });
});

test.each([
  ['a > x 2>> y 2>&1 < z 2> /dev/null', ['/ws/x', '/ws/y']],
  ['cd src && a | tee -a ../x ~/y', ['/ws/x', '~/y']],
  ['(cd /tmp); > x', ['/ws/x']],
  ['pushd a; cd b; cd -; > x; popd; > y', ['/ws/a/x', '/ws/y']],
  ['{ a; b; } > x', ['/ws/x']],
  ["sed -i '' -e s/a/b/ x; sed -i.bak s/a/b/ y; sed -n p z; perl -pi -e s/a/b/ w", ['/ws/x', '/ws/y', '/ws/w']],
  ['cp a b/; mv c d', []],
  ['cd "$(mktemp -d)"; a > x; a > $Y/z', ['/tmp/tmp.XXXXXX/x', '…/z']],
  ["apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.ts\n*** End Patch\nEOF", ['/ws/a.ts']],
  ['git apply <<EOF\n--- /dev/null\n+++ b/a.ts\nEOF', ['/ws/a.ts']],
  ["ssh host 'a > x'; echo 'a > y'", []],
])('%j writes %j', (command, writes) => {
  expect(read(command).writes).toEqual(writes);
});

test.each([
  ['a "b', 'unparsed'],
  ['a $(if)', 'unparsed'],
  ['cat <<EOF\nb', 'unparsed'],
  ['bash -c "a \'"', 'unparsed'],
  ['$X a', 'unknown_value'],
  ['eval "$(a)"', 'unknown_value'],
  ['a | sh', 'unknown_value'],
  ['$X; a "b', 'unparsed'],
  [['powershell.exe', '-Command', 'a'], 'unparsed'],
])('%j is not read whole: %s', (command, reason) => {
  expect(read(command).unread?.reason).toBe(reason);
});

test.each([
  ['nested substitutions', `${'a $('.repeat(300)}${')'.repeat(300)}`],
  ['nested subshells', `${'( '.repeat(5000)}a${' )'.repeat(5000)}`],
  ['nested wrappers', `${'sudo '.repeat(200)}a`],
  ['a function that calls itself', 'f() { f | f & }; f'],
  ['a variable that doubles', `X=ab; ${'X=$X$X; '.repeat(60)}`],
  ['nested loops', `${'for x in 1 2 3 4 5 6 7 8 9; do '.repeat(12)}a${'; done'.repeat(12)}`],
  ['many commands', `${'a; '.repeat(2000)}a`],
  ['many arguments', `a ${'b '.repeat(2001)}`],
  ['items in many places', `find ${'a '.repeat(1000)} -exec b ${'{}'.repeat(1000)} +`],
  ['a long text', `a ${'b'.repeat(1_000_000)}`],
])('%s: what came before is kept, and the rest is too complex', (_, command) => {
  const { commands, unread } = read(`first; ${command}`);
  expect(unread?.reason).toBe('too_complex');
  expect(commands[0].program).toBe('first');
});

test("nesting that overflows the parser's stack is too complex, and no error", () => {
  expect(read('a() '.repeat(50_000)).unread?.reason).toBe('too_complex');
});
