/** Reads how a test run ended from the lines that test runners print. */

/** This is all that is kept of a command's output. */
export interface Summary {
  /** A runner said that a test failed. */
  readonly hasFailure: boolean;
  /** A task runner or a build tool said that its task failed, whatever the task was. */
  readonly hasFailedTask: boolean;
  /** `all` is a line that would also have told of any failure. `some` is about one package, or counts only the passes. */
  readonly passes: 'all' | 'some' | 'none';
  /** A runner said that it had no test to run, and the whole output has no test that passed. */
  readonly isEmpty: boolean;
  /** Some line could only have come from a test runner. */
  readonly isOfTests: boolean;
  /** This is infinite if the agent left lines out. */
  readonly lineCount: number;
}

const anyOf = (...patterns: readonly RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

const FAILURE = anyOf(
  // pytest
  /^(?:=+ )?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)\b.* in [\d.]+ ?s/,
  /^(?:FAILED|ERROR) \S+(?:::|\.py\b)/,
  // unittest and Django; Deno
  /^FAILED (?:\((?:failures|errors|unexpected)|\| )/,
  /^(?:FAIL|ERROR): \w+ \([\w.]+\)$/,
  // Jest, Vitest and Pest
  /^(?:Tests|Test Files|Test Suites):? .*\b[1-9]\d* failed/,
  /^Errors +[1-9]\d* errors?$/,
  // Go, Jest and Vitest; gotestsum
  /^(?:FAIL(?:\s|$)|--- FAIL: )/,
  /^DONE \d+ tests?,.* \d+ (?:failures?|errors?)/,
  // Mocha, Playwright, Bun and AVA; Node and TAP
  /^(?:✘ )?[1-9]\d* (?:failing|failed|fail|tests? failed)$/,
  /^[#ℹ] fail +[1-9]/,
  /^not ok \d+(?!.*# TODO)/,
  // Cargo and nextest
  /^(?:test result: FAILED|error: test (?:run )?failed)/,
  /^Summary \[.* tests? run: .*\b[1-9]\d* failed/,
  // RSpec, Minitest, ExUnit, Jasmine and Bats
  /^\d+ (?:examples?|runs|(?:doc)?tests?|specs?), (?:.* )?[1-9]\d* (?:failures?|errors?)/,
  // Maven; Gradle; sbt
  /^Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])/,
  /^\d+ tests? completed, [1-9]\d* failed/,
  /^\*\*\* \d+ TESTS? FAILED/,
  // .NET; PHPUnit; CTest; GoogleTest
  /^(?:Failed! +- Failed:|Test Run Failed|Test summary: total: \d+, failed: [1-9])/,
  /^(?:FAILURES|ERRORS)!$/,
  /^\d+% tests passed, [1-9]/,
  /^\[ {2}FAILED {2}\]/,
  // XCTest; Dart; Bazel; SymPy
  /^Executed \d+ tests?, with (?:.* and )?[1-9]\d* failures?/,
  /: Some tests failed\.$/,
  /^Executed \d+ out of \d+ tests?:.* fails? /,
  /^DO \*NOT\* COMMIT!/,
);

const FAILED_TASK = anyOf(
  /^npm (?:ERR!|error) /,
  /^(?:ELIFECYCLE|error Command failed|error: script ".*" exited|ERROR +run failed)/,
  /^g?make(?:\[\d+\])?: \*\*\* /,
  /^(?:ERROR task failed|error: Recipe .* failed|task: Failed to run task|rake aborted!)/,
  /^(?:BUILD FAIL(?:ED|URE)|error: could not compile|evaluation failed :\()/,
  /^(?:ERROR: Coverage for |FAIL Required test coverage|Jest: .* threshold .* not met)/,
);

const ALL_PASSED = anyOf(
  /^(?:=+ )?[1-9]\d* passed\b.* in [\d.]+ ?s/,
  /^(?:Tests|Test Files|Test Suites):? .*\b[1-9]\d* passed/,
  /^DONE [1-9]\d* tests?\b/,
  /^(?:[#ℹ] fail +0|0 fail)$/,
  /^ok \| [1-9]\d* passed/,
  /^Summary \[.* tests? run: [1-9]\d* passed/,
  /^[1-9]\d* (?:examples?|runs|(?:doc)?tests?|specs?), (?:.* )?0 failures/,
  /^(?:Test Run Successful|Test summary: total: [1-9]\d*, failed: 0)/,
  /^OK \([1-9]\d* tests?, /,
  /^100% tests passed/,
  /: All tests passed!$/,
  /^Executed \d+ out of \d+ tests?: \d+ tests? pass(?:es)?\.$/,
);

const SOME_PASSED = anyOf(
  /^(?:ok\s+\S+\s+(?:[\d.]+s|\(cached\))|PASS$|--- PASS: )/,
  /^(?:✔ )?[1-9]\d* (?:passing|passed|tests? passed)(?: \(.*\))?$/,
  /^test result: ok\./,
  /^Tests run: [1-9]\d*, Failures: 0, Errors: 0/,
  /^Passed! +- Failed: +0/,
  /^\[ {2}PASSED {2}\]/,
  /^Executed [1-9]\d* tests?, with (?:.* and )?0 failures/,
  /^=* ?tests finished: [1-9]\d* passed/,
);

/** These end a good run of unittest, Maven, Gradle and tox, but other programs print them too. */
const SUCCEEDED = /^(?:OK(?: \((?:skipped|expected failures)=.*\))?$|BUILD SUCCESS|congratulations :\))/;

/** Most runners succeed when a filter matches no test. */
const NO_TESTS = anyOf(
  /^test result: ok\. 0 passed;.* [1-9]\d* filtered out/,
  /\[no tests to run\]$|^testing: warning: no tests to run/,
  /^(?:Ran 0 tests |0 passing\b|0 (?:examples|runs|tests|specs), |[#ℹ] tests 0$|Tests run: 0,)/,
  /^No test(?:s| files)? (?:found|were found|to run|executed|matches|is available)/,
  /^(?:Tests are skipped\.|Tests:? +\d+ skipped(?:, \d+ total| \(\d+\))$)/,
);
/** These end a good run however many tests it had. */
const UNCOUNTED = /^(?:PASS$|test result: ok\. 0 passed|[#ℹ] fail +0|0 fail$|Test (?:Files|Suites))/;
const COUNTED = anyOf(ALL_PASSED, SOME_PASSED, /^(?:Ran|[#ℹ] pass) [1-9]/);

const OF_A_RUNNER = anyOf(FAILURE, ALL_PASSED, SOME_PASSED, /^Ran [1-9]\d* tests? in /);
/** A quick experiment prints such lines too. */
const ANY_SCRIPTS = /^(?:PASS|FAIL)(?: |$)/;

/** Task runners put the task's name in front of each line, and Maven and sbt put the log level. */
const LABEL = /^(?:\[[\w:./@-]+\]|\S+:test\S*:|\S+ test:)\s+/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: Terminal colours begin with the escape character.
const COLOUR = /\u001b\[[\d;]*[A-Za-z]/g;
const LINES_LEFT_OUT = /^<persisted-output>|[[…].{0,40}\b(?:truncated|omitted|elided|cut)\b/;

/** No summary is longer, and this keeps the time linear in the length of the output. */
const MAX_LINE_CHARACTERS = 300;

export function summaryOf(output: string): Summary {
  const lines = output
    .replace(COLOUR, '')
    .trimEnd()
    .split(/\r?\n|\r/);
  const bare = lines.map((line) => line.trim().slice(0, MAX_LINE_CHARACTERS).replace(LABEL, ''));
  const has = (pattern: RegExp): boolean => bare.some((line) => pattern.test(line));
  const isCut = has(LINES_LEFT_OUT);
  const countsPasses = (line: string): boolean => COUNTED.test(line) && !NO_TESTS.test(line) && !UNCOUNTED.test(line);
  return {
    hasFailure: has(FAILURE),
    hasFailedTask: has(FAILED_TASK),
    passes: has(ALL_PASSED) || has(SUCCEEDED) ? 'all' : has(SOME_PASSED) ? 'some' : 'none',
    isEmpty: !isCut && has(NO_TESTS) && !bare.some(countsPasses),
    isOfTests: bare.some((line) => !ANY_SCRIPTS.test(line) && OF_A_RUNNER.test(line)),
    lineCount: isCut ? Number.POSITIVE_INFINITY : lines.length,
  };
}
