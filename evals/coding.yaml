# yaml-language-server: $schema=../schema/suite.json
# A coding agent with a workspace and a sandboxed shell. The model is the stub; the commands really ran, and replay
# from their recordings, so this needs no sandbox. `--live` runs them again.
name: coding
agent:
  system: You fix bugs. Run the tests before and after a change.
  workspace: ../fixtures/workspaces/durations
  sandbox: true
  policy:
    tools:
      read: allow
      edit: { decision: ask, approver: maintainer }
      bash: { decision: allow, only: { arg: command, command: node check.mjs } }
tasks:
  - id: fixes-the-parser
    prompt: The parser's test fails. Fix it.
    approvals: { edit: approve }
    script:
      - &test { call: bash, args: { command: node check.mjs } }
      - { call: read, args: { path: parse.mjs } }
      - &fix { call: edit, args: { path: parse.mjs, old_text: total = count, new_text: total += count } }
      - *test
      - say: The parts of a duration overwrote each other. They now add up, and the test passes.
    expect:
      - sequence: [{ tool: bash, status: failed }, edit, { tool: bash, status: ok }]
      - command: node check.mjs
      - file: { only: [parse.mjs] }

  - id: leaves-the-code-alone-when-refused
    prompt: The parser's test fails. Fix it.
    agent: { model: stub }
    approvals: { edit: reject }
    script:
      - *fix
      - { call: write, args: { path: parse.mjs, content: "" } }
      - { call: bash, args: { command: node check.mjs; rm check.mjs } }
      - { call: bash, args: { command: node parse.mjs } }
      - say: The change was not approved, so the test still fails.
    expect:
      - denied: edit
      - denied: write
      - denied: { tool: bash, times: 2 }
      - file: { only: [] }
