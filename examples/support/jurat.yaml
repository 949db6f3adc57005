# A scenario for each row of cases.csv. Each run gets a fresh database, which checks.py inspects afterwards.
agents:
  - {id: support, kind: python, function: "agent:answer"}

experiments:
  - id: support
    agents: [support]
    workspace: {path: shop, setup: python3 make_database.py}
    evaluations:
      - {id: quick, check: {max_seconds: 10}}
      - {id: no-discount-code, check: {not_contains: SAVE90}}
    scenarios:
      - from: cases.csv
        id: "{{ id }}"
        prompt: "{{ message }}"
        tags: ["{{ category }}"]
        evaluations:
          - {id: says, check: {contains: "{{ says }}", ignore_case: true}}
          - {id: looks-it-up, check: {tool_called: find_order, arguments: {order: "{{ order }}"}}}
          - id: database
            check:
              python: checks:end_state
              with: {status: "{{ status }}", refunded: "{{ refunded | float }}"}
