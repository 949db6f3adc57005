# python3 must have the agent-client-protocol package, as Jurat's own environment does.
agents:
  - {id: scribe, kind: acp, command: [python3, ./agent.py]}

experiments:
  - id: notes
    agents: [scribe]
    scenarios:
      - id: two-notes
        prompt: Buy milk.
        turns: [Call the bank.]
        evaluations:
          - {id: wrote, check: {tool_called: write_note, without_error: true}}
          - {id: counts, check: {contains: "Notes: 2"}}
