rules:
  - { id: booked, type: must_call, calls: [search, "book_*"] }
tests:
  - { name: both, steps: [search, book_hotel], expect: { booked: pass } }
  - { name: the booking failed, steps: [search, { tool: book_hotel, error: sold out }], expect: { booked: fail } }
