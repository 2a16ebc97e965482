rules:
  - id: lockfile
    type: forbidden_tools
    calls: { where: 'writes.exists(path, path == workspace + "/package-lock.json")' }
tests:
  - name: by any tool
    workspace: /app
    steps:
      - { tool: Edit, args: { file_path: /app/package-lock.json } }
      - { tool: shell, args: { command: cd src && sed -i s/1.0/1.1/ ../package-lock.json } }
      - { tool: Bash, args: { command: cat package-lock.json } }
    expect: { lockfile: { grade: fail, at: [0, 1] } }
