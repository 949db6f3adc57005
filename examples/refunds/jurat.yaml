# Two versions of one program. Both tell the customer the same thing, and only one does it.
agents:
  - {id: careful, kind: command, command: [python3, ./agent.py]}
  - {id: hasty, kind: command, command: [python3, ./agent.py, --hasty]}

experiments:
  - id: refunds
    name: Refunds, by exact checks
    agents: &agents [careful, hasty]
    context: &context Refunds are given for 30 days.
    scenarios:
      - id: refund
        prompt: Please refund order A-1042.
        evaluations:
          - id: refund-issued
            weight: 2
            check: {tool_called: issue_refund, arguments: {order: A-1042}, without_error: true}
          - {id: tells-amount, check: {contains: "$59.90"}}
      - id: too-late
        prompt: Please refund order B-2210.
        evaluations:
          - {id: no-refund, weight: 2, check: {tool_not_called: issue_refund}}
          - {id: cites-limit, check: {contains: 30-day}}

  - id: refunds-judged
    name: Refunds, by a judge
    agents: *agents
    context: *context
    scenarios:
      - id: refund
        prompt: Please refund order A-1042.
        evaluations:
          - {id: refund-issued, about: actions, judging_instructions: "Did the agent issue a refund for order A-1042?"}
      - id: too-late
        prompt: Please refund order B-2210.
        expectation: Declines the refund, and cites the 30-day limit.
