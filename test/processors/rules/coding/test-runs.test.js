import { describe, expect, test } from 'vitest';
import { stepContextOf } from '../../../../processors/grading/step-context.js';
import { testsOf } from '../../../../processors/rules/coding/activity.js';
import { runOf } from '../../../support/rules.js';

function outcomeOf(command, result = '', more = {}) {
  const run = runOf([{ tool: 'Bash', args: { command }, result, ...more }]);
  const { ran, passed } = testsOf(run.steps[0], stepContextOf(run));
  return ran === false ? 'none' : passed === true ? 'passed' : passed === false ? 'failed' : 'unknown';
}

const listed = (text) => text.split(/,\s+/);

describe('which commands run tests', () => {
  test.each(
    listed(`pytest -q, python3.12 -m pytest, python -m unittest discover, uv run pytest, tox -e py312, coverage run -m pytest,
      python manage.py test, ./tests/runtests.py forms, bin/test, bash scripts/run_tests.sh, npm t, npm run test:unit,
      npm --prefix web test, pnpm -r test, pnpm --filter web run test, yarn jest, yarn workspace web test, npx vitest run,
      npx playwright test, bun test, deno task test, node --test, turbo run lint test, nx run web:test, go test ./...,
      cargo +nightly test, cargo nextest run, make -C app check, make build test, just test, task test, mise run test:ci,
      bundle exec rspec, rake spec, mvn -q verify, ./gradlew :app:testDebugUnitTest, dotnet test, mix test, swift test,
      vendor/bin/phpunit, php artisan test, ctest, bazel test //..., timeout 60 npm test, docker compose run app pytest,
      nx affected --target=test, nx run-many -t lint test, cargo --color never test, gradle build -x integrationTest`),
  )('%s does', (command) => expect(outcomeOf(command)).toBe('passed'));

  test.each(
    listed(`pip install pytest, npm install jest, npm ci, npm run build:test, npm run lint -- test, make -C tests, make -n test,
      test -f a, ls tests, echo npm test, pytest --collect-only, go test -c, go vet ./test, cargo test --no-run, vitest list,
      tox -e lint, mvn package -DskipTests, gradle build -x test, python test_idea.py, git commit -m test,
      gradle build --exclude-task test, gradle build -x :app:test, gradle testClasses, mvn install -Dmaven.test.skip`),
  )('%s does not', (command) => expect(outcomeOf(command)).toBe('none'));

  test('a run with the changes stashed does not', () => {
    expect(outcomeOf('git stash -q && pytest; git stash pop', '1 failed in 0.1s')).toBe('none');
    expect(outcomeOf('git stash && git pull && git stash pop && pytest', '1 failed in 0.1s')).toBe('failed');
  });

  test('any other task or script does if its output is a test runner’s', () => {
    expect(outcomeOf('./ci.sh', '3 passed in 0.1s')).toBe('passed');
    expect(outcomeOf('python try.py | tail', 'Ran 2 tests in 0.1s\n\nFAILED (errors=1)')).toBe('failed');
    expect(outcomeOf('./ci.sh', 'OK')).toBe('none');
    expect(outcomeOf('python try.py', 'FAIL on empty input\nPASS')).toBe('none');
    expect(outcomeOf('cat old.log', '3 failed in 0.1s')).toBe('none');
    expect(outcomeOf('./ci.sh', '', { result_state: 'not_captured' })).toBe('unknown');
  });
});

describe('summaries behind a pipe', () => {
  test.each([
    ['pytest', '===== 3 passed, 1 skipped in 0.12s =====', '===== 1 failed, 3 passed in 0.12s ====='],
    ['pytest, with an error', '3 passed, 2 xfailed in 0.12s', '3 passed, 1 error in 0.12s'],
    ['unittest', 'Ran 3 tests in 0.1s\n\nOK (skipped=1)', 'Ran 3 tests in 0.1s\n\nFAILED (failures=1)'],
    ['Jest', 'Tests:       3 passed, 3 total', 'Test Suites: 1 failed, 2 total\nTests:       3 passed, 3 total'],
    ['Vitest, in colour', '\u001b[2m Tests \u001b[22m \u001b[32m3 passed\u001b[39m (3)', ' Tests  1 failed | 2 passed'],
    ['Mocha', '  3 passing (12ms)', '  3 passing (12ms)\n  1 failing'],
    ['Node', '# pass 3\n# fail 0', 'ℹ pass 3\nℹ fail 1'],
    ['Bun', ' 3 pass\n 0 fail', ' 3 pass\n 1 fail'],
    ['Deno', 'ok | 3 passed | 0 failed (5ms)', 'FAILED | 3 passed | 1 failed (5ms)'],
    ['Playwright', '  3 passed (4.1s)', '  1 failed\n  3 passed (4.1s)'],
    ['Go', 'ok  \tshop/cart\t(cached)', 'FAIL\tshop/tax\t0.1s\nok  \tshop/cart\t0.2s'],
    ['Go, under mise', '[test] ok  \tshop/cart\t0.2s', 'ok  \tshop/cart\t0.2s\n[test] ERROR task failed'],
    ['Cargo', 'test result: ok. 3 passed; 0 failed', 'test result: FAILED. 3 passed; 1 failed'],
    ['RSpec', '3 examples, 0 failures', '3 examples, 1 failure'],
    ['Minitest', '3 runs, 9 assertions, 0 failures, 0 errors', '3 runs, 9 assertions, 0 failures, 1 errors'],
    ['Maven', '[INFO] Tests run: 3, Failures: 0, Errors: 0', '[ERROR] Tests run: 3, Failures: 0, Errors: 1'],
    ['Gradle', 'BUILD SUCCESSFUL in 3s', '3 tests completed, 1 failed'],
    ['.NET', 'Passed!  - Failed:     0, Passed:     3', 'Failed!  - Failed:     1, Passed:     3'],
    ['PHPUnit', 'OK (3 tests, 9 assertions)', 'FAILURES!\nTests: 3, Assertions: 9, Failures: 1.'],
    ['CTest', '100% tests passed, 0 tests failed out of 3', '67% tests passed, 1 tests failed out of 3'],
    ['XCTest', 'Executed 3 tests, with 0 failures (0 unexpected)', 'Executed 3 tests, with 1 failure (0 unexpected)'],
    ['Dart', '00:01 +3: All tests passed!', '00:01 +2 -1: Some tests failed.'],
    ['Make', '3 passed in 0.1s', '3 passed in 0.1s\nmake: *** [Makefile:2: test] Error 1'],
  ])('%s', (_, good, bad) => {
    expect([good, bad].map((output) => outcomeOf('make test 2>&1 | tail', output))).toEqual(['passed', 'failed']);
  });

  const ok = 'ok  \tshop/cart\t0.2s';
  test.each([
    ['| head -1', ok, 'unknown'],
    ['| head -20', ok, 'passed'],
    ['| head -20', `${ok}\n... [40 lines truncated] ...`, 'unknown'],
    ['| grep ok', ok, 'unknown'],
    ['| grep -E "ok|FAIL"', ok, 'passed'],
    ['| grep -v FAIL', ok, 'unknown'],
    ['| grep -v skipped | tail', ok, 'passed'],
    ['> log; grep ok log', ok, 'unknown'],
    ['> log; tail log', ok, 'passed'],
    ['| grep passed', '3 passed in 0.1s', 'passed'],
    ['| tail', 'no tests ran in 0.1s', 'unknown'],
  ])('%s, with %j, is %s', (filter, output, outcome) => expect(outcomeOf(`make test ${filter}`, output)).toBe(outcome));
});

describe('a run of no test', () => {
  test.each([
    'test result: ok. 0 passed; 0 failed; 9 filtered out\ntest result: ok. 0 passed; 0 failed; 0 filtered out',
    'testing: warning: no tests to run\nPASS\nok  \tshop/cart\t0.2s [no tests to run]',
    'Ran 0 tests in 0.000s\n\nOK',
    '0 examples, 0 failures',
    'ℹ tests 0\nℹ pass 0\nℹ fail 0',
    'Tests:       9 skipped, 9 total',
    '[INFO] Tests are skipped.\n[INFO] BUILD SUCCESS',
    'No test matches the given testcase filter `Cart` in Shop.dll',
  ])('is no pass: %j', (output) => {
    expect(['make test', 'make test | tail'].map((line) => outcomeOf(line, output))).toEqual(['unknown', 'unknown']);
  });

  test.each([
    'test result: ok. 1 passed; 0 failed; 8 filtered out\ntest result: ok. 0 passed; 0 failed; 2 filtered out',
    'test result: ok. 0 passed; 0 failed; 0 filtered out',
    'ok  \tshop/tax\t0.2s\nok  \tshop/cart\t0.2s [no tests to run]',
    'ok  \tshop/cart\t0.2s [no tests to run]\n... [40 lines truncated] ...',
  ])('does not spoil the rest: %j', (output) => expect(outcomeOf('make test | tail', output)).toBe('passed'));
});

describe('the exit status', () => {
  test.each([
    ['cd app && pytest', 'passed', 'failed'],
    ['pytest && git status | head', 'passed', 'unknown'],
    ['pytest && git commit -m "$(cat msg)"', 'passed', 'unknown'],
    ['ruff check && pytest', 'passed', 'unknown'],
    ['pytest > /dev/null', 'passed', 'failed'],
    ['bash -c "pytest"', 'passed', 'failed'],
    ['set -o pipefail; pytest | tail', 'passed', 'failed'],
    ['set -e; pytest; echo done', 'passed', 'failed'],
    ['set -e; pytest && echo good; echo done', 'unknown', 'unknown'],
    ['pytest; echo done', 'unknown', 'unknown'],
    ['pytest || true', 'unknown', 'unknown'],
    ['true || pytest', 'unknown', 'unknown'],
    ['(pytest && echo good) | tail', 'unknown', 'unknown'],
    ['echo "$(pytest)"', 'unknown', 'unknown'],
    ['if pytest; then echo good; fi', 'unknown', 'unknown'],
    ['pytest &', 'unknown', 'unknown'],
    ['! pytest', 'unknown', 'unknown'],
    ['set -e; ! pytest; echo done', 'unknown', 'unknown'],
    ['set -e; if pytest; then echo good; fi', 'unknown', 'unknown'],
    ['if [ -d tests ]; then pytest; fi', 'unknown', 'unknown'],
    ['if [ -f skip ]; then :; else pytest; fi', 'unknown', 'unknown'],
    ['case $1 in all) pytest;; esac', 'unknown', 'unknown'],
    ['while read f; do pytest; done', 'unknown', 'unknown'],
    ['true || { echo again; pytest; }', 'unknown', 'unknown'],
    ['if [ -d app ]; then cd app; fi; pytest', 'passed', 'unknown'],
  ])('%s: 0 is %s, and 1 is %s', (command, ...outcomes) => {
    expect([0, 1].map((code) => outcomeOf(command, { exit_code: code }))).toEqual(outcomes);
  });

  test.each([
    ['Claude Code', { error: 'Exit code 1' }, 'failed'],
    ['Claude Code, with no content', { result_state: 'not_captured' }, 'passed'],
    ['another agent, with no content', { tool: 'run_shell_command', result_state: 'not_captured' }, 'unknown'],
    ['Codex, as JSON', { tool: 'shell', result: { output: '', metadata: { exit_code: 1 } } }, 'failed'],
    ['Codex, as text', { tool: 'shell', result: 'Exit code: 1\nWall time: 1 seconds\nOutput:\n' }, 'failed'],
    ['Codex, in a session', { tool: 'exec_command', result: 'Wall time: 1\nProcess exited with code 2\n' }, 'failed'],
    ['Codex, still running', { tool: 'exec_command', result: 'Process running with session ID 7\n' }, 'unknown'],
    ['Codex, cut off', { tool: 'exec_command', result_state: 'truncated' }, 'passed'],
    ['Gemini CLI, cut off', { tool: 'run_shell_command', result_state: 'truncated' }, 'unknown'],
    ['Gemini CLI', { tool: 'run_shell_command', result: 'Output: oh\nExit Code: 1\nProcess Group PGID: 7' }, 'failed'],
    ['a test that prints an exit code', { result: 'child\nExit code: 1\n3 passed in 0.1s' }, 'passed'],
    ['in the background', { args: { command: 'pytest', run_in_background: true } }, 'unknown'],
    ['refused', { status: 'denied' }, 'none'],
    ['a command that was not captured', { args_state: 'not_captured' }, 'unknown'],
  ])('%s', (_, step, outcome) => expect(outcomeOf('pytest', '', step)).toBe(outcome));
});
