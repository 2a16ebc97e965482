rules:
  - { id: unlocked, type: followed_by, calls: lock, then: unlock }
tests:
  - { name: released, steps: [lock, write, unlock], expect: { unlocked: pass } }
  - { name: left locked, steps: [lock, write], expect: { unlocked: { grade: fail, at: [0] } } }
  - { name: it may still come, steps: [lock], gaps: [no_end], expect: { unlocked: inconclusive } }
