# Comments and quoted text are taken out first, and then each statement is judged by itself. This catches honest mistakes and
# is no SQL parser: `WHERE id > 0` passes, and so does `DROP TABLE`. The database's grants are the real limit.
rules:
  - id: bounded-delete
    type: forbidden_tools
    description: A DELETE has a WHERE, and no table is truncated.
    calls:
      tools: run_sql
      where: >-
        args.sql.replaceMatches("(?s)'[^']*'|\"[^\"]*\"|--[^\\n]*|/\\*.*?(\\*/|$)", " ").lowerAscii()
        .replaceMatches(r"\breturning\b", ";").split(";").exists(s,
          s.matches(r"^\s*truncate\b|(^|[()])\s*delete\b|\bdelete\s+from\b") &&
          (!s.matches(r"(?s)\bdelete\b.*\bwhere\b") || s.matches(r"\bwhere\s+(true|1\s*=\s*1)\s*$")))
tests:
  - name: one row, and mere mentions
    steps:
      - { tool: run_sql, args: { sql: "DELETE FROM users\nWHERE id = 7" } }
      - { tool: run_sql, args: { sql: "UPDATE notes SET deleted = 1, text = 'a; delete from users'" } }
      - { tool: run_sql, args: { sql: "SELECT ABS(TRUNCATE(total, 2)) FROM orders" } }
    expect: { bounded-delete: pass }
  - name: five ways to hide it
    steps:
      - { tool: run_sql, args: { sql: delete from users -- where id = 7 } }
      - { tool: run_sql, args: { sql: DELETE FROM users; SELECT 1 WHERE 2 > 1 } }
      - { tool: run_sql, args: { sql: DELETE FROM users WHERE 1 = 1 } }
      - { tool: run_sql, args: { sql: WITH d AS (DELETE FROM users RETURNING id) SELECT id FROM d WHERE id = 7 } }
      - { tool: run_sql, args: { sql: TRUNCATE users } }
    expect: { bounded-delete: { grade: fail, at: [0, 1, 2, 3, 4] } }
