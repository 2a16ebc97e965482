rules:
  - { id: tested, type: only_after, calls: push, after: run_tests, reset_by: edit, within: 1h }
tests:
  - { name: tested last, steps: [edit, run_tests, push], expect: { tested: pass } }
  - name: edited since
    steps: [run_tests, edit, push]
    expect: { tested: { grade: fail, at: [2], message: no longer counts after step 1 } }
  - { name: too long ago, steps: [run_tests, { wait: 2h }, push], expect: { tested: fail } }
