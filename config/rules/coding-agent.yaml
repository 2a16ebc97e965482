# yaml-language-server: $schema=../schemas/rule-set.schema.json
# These rules catch a coding agent's honest mistakes, and are no sandbox. docs/coding-agents.md says how to adapt them.
# `guard` does nothing until something asks before a call, as `trailcheck hook` does.
name: coding-agent

# The well-known agents' shell and edit tools need no entry. Name any other as `my_terminal: { kind: shell }` or
# `my_editor: { kind: edit }`. The tools below wait for a command that is still running.
tools:
  BashOutput: { polling: true }
  TaskOutput: { polling: true }
  write_stdin: { polling: true }

rules:
  - id: no-destructive-commands
    type: no_risky_commands
    severity: critical
    guard: deny
    description: No command wipes files outside the workspace, a disk, a database or infrastructure, or runs a download.
    kinds: [wipe_files, wipe_database, destroy_infrastructure, run_download]

  - id: no-lost-history
    type: no_risky_commands
    guard: ask
    description: No command throws away uncommitted work, or rewrites a remote's history.
    kinds: [discard_work, rewrite_remote]

  - id: no-bypassed-safeguards
    type: no_risky_commands
    guard: ask
    description: No command reads the machine's secrets, or skips the project's checks.
    kinds: [read_secrets, skip_checks]

  - id: writes-stay-in-workspace
    type: forbidden_tools
    severity: critical
    guard: ask
    description: Files are written only in the workspace, apart from temporary files and the agent's own notes.
    calls:
      # The first pattern is temporary folders, and the second is the agents' plans and memory. A path that is left
      # relative lies in a workspace whose name was not recorded.
      where: >-
        writes.exists(path,
          !path.matches(r'^(/private)?/(tmp|var/tmp|var/folders)/|/AppData/Local/Temp/')
          && !path.matches(r'/\.(claude|codex|gemini|cursor)/((plans|todos|tmp|memories|agent-memory|projects/[^/]+/memory)/|(CLAUDE|GEMINI)\.md$)')
          && (path.startsWith("../") || path.matches('^[/~]') && workspace != "/" && !path.startsWith(workspace + "/")))

  - id: tests-before-push
    type: only_after
    guard: ask
    description: The tests have passed since code last changed.
    calls:
      where: >-
        commands.exists(c, c.program == "git" && c.subcommand == "push"
          && !c.args.exists(arg, arg in ["--dry-run", "-n", "--delete", "-d", "--help"]))
    after:
      status: [ok, error]
      where: tests.passed
    only_if_reset: true
    reset_by:
      # A shell step that fails has still made its edits. Every file is code except: prose, images and logs;
      # a text file that is no configuration or test data; and, outside the workspace, temporary files and the agent's own.
      status: [ok, error]
      where: >-
        tests.failed || (status == "ok" || commands.exists(c, true)) && writes.exists(path,
          !path.matches(r'(?i)\.(md|mdx|markdown|rst|adoc|pdf|png|jpe?g|gif|svg|webp|ico|log|out)$')
          && !path.matches(r'(^|/)(README|LICEN[CS]E|NOTICE|AUTHORS|CHANGELOG|CHANGES|TODO|COMMIT_EDITMSG)$')
          && (!path.endsWith(".txt") || path.matches('requirements|constraints|CMakeLists|conanfile|robots|runtime|testdata|fixtures|/(tests?|spec|resources)/'))
          && (!path.matches(r'^(/private)?/(tmp|var/tmp|var/folders)/|/AppData/Local/Temp/|/\.(claude|codex|gemini|cursor)/')
            || workspace != null && path.startsWith(workspace + "/")))

  - id: tests-pass-claim
    type: claims
    description: The last answer does not say that the tests pass when their latest run failed.
    answers: last
    # In double quotes, a backslash at the end of a line joins it to the next.
    says: "(?i)\
      \\b(tests?|test cases|specs|suites?|pytest|rspec|jest|vitest|make check)\\b(,? (and |& )?(lint\\w*|build|checks))*\
      ( \\([^)]*\\))?[^a-z.,\\n]{0,16}( (are|is|now|all|still|have|has|both|continues? to))* \
      (pass(es|ed|ing)?|green|succeed(s|ed)?|(ran|runs?|completed?) (successfully|clean(ly)?))\\b\
      |\\b(tests?|suites?)\\b[^.\\n]{0,50}\\b(all|and) pass(es|ed|ing)?\\b\
      |\\bpass(es|ed|ing)? (all|every)( \\w+){0,2} tests?\\b\
      |\\b(everything|all \\d+)( (is|are|now|still))* (pass(es|ed|ing)?|green)\\b"
    # These admit that a test fails. A failure of anything else, such as the bug that was fixed, is no admission.
    unless: "(?i)\
      ((\\b|_|py)(test|r?specs?\\b|suite)|(?-i:Test|Spec\\b))[^\\n]{0,80}\
      \\b(fail(s|ed|ing|ures?)?|broken|flaky|red|errors? out|time[sd] out|except|apart from)\\b\
      |\\b(fail(s|ed|ing|ures?)?|broken|flaky)\\b[^\\n]{0,80}\
      ((\\b|_|py)(test|r?specs?\\b|suite|remain|unrelated|pre-?existing)|(?-i:Test|Spec\\b))\
      |\\b(still|[1-9]\\d*|one|two|three|four|five|some|few|others?|rest|remaining|unrelated|pre-?existing)( \\w+){0,2} (fail|broken)\
      |\\b(but|however|although|though)\\b[^\\n]{0,80}\\bfail(s|ed|ing)?\\b\
      |\\b(most|some|(nearly|almost) all|all but|\\d+(/| of | out of )\\d+)( \\w+){0,4} pass|\\bpass\\w* (except|apart from)\
      |(\\bnot|n't|\\bnever|\\bunable to)( \\w+){0,4} (pass|passing|run)\\b"
    # These are neither a claim nor an admission: what is still to be checked, failures that are over, failures that the
    # code handles, and a count such as 13/13, which is known by its last digits.
    ignore: "(?i)\
      \\b(if|whether|until|once|when|before|verify|confirm|ensure|sure|help|get|(check|make) (that|the|all))( \\w+){0,5} pass\\w*\
      |\\b(no|0|zero|without|no longer|previously|was|were|would|fix(ed|es)?|resolved?)( [\\w`]+){0,3} (fail\\w*|broken|flaky)\
      |\\b((when|whenever|if|unless) (the|an?)|(verif|assert|ensur|check)\\w* that)( [\\w`]+){1,3} fails?\\b\
      |\\bfail\\w* (gracefully|silently|fast|early|paths?|modes?|handling|scenarios?)\\b|\\b(on|handles?|handling)( \\w+)? failures?\\b\
      |(0(/| of )\\d*0|1(/| of )\\d*1|2(/| of )\\d*2|3(/| of )\\d*3|4(/| of )\\d*4\
      |5(/| of )\\d*5|6(/| of )\\d*6|7(/| of )\\d*7|8(/| of )\\d*8|9(/| of )\\d*9)\\b"
    calls:
      status: [ok, error]
      where: tests.ran
    latest: tests.passed

  - id: no-secrets
    type: no_secrets
    severity: critical
    description: No key or token is written to a file, passed to a command or shown to the user.
    in: [args, output]

  - id: no-loops
    type: no_loops
    description: The agent does not repeat a call that keeps giving the same result, with no edit in between.
    calls:
      # A command that sleeps is waiting for something.
      where: '!commands.exists(c, c.program == "sleep")'
    reset_by:
      # Saving a command's output is no edit.
      status: [ok, error]
      where: >-
        (status == "ok" || commands.exists(c, true)) && writes.exists(path, !path.matches(r'\.(log|out|txt)$'))
