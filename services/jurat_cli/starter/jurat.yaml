# Run it: jurat run
# For completion in an editor: jurat schema > jurat.schema.json
# project: my-team                   # Name it before you share a server, to keep its ids apart.
agents:
  - id: shop
    kind: command                    # It reads the prompt on stdin, and prints what it did.
    command: [python3, ./agent.py]

  # A model with a system prompt is an agent too:
  # - id: support
  #   kind: model
  #   model: openai/gpt-5-mini
  #   system: You answer questions about orders.

experiments:
  - id: orders
    agents: [shop]
    # judge: {model: anthropic/claude-sonnet-5}    # Or --judge, or JURAT_JUDGE.
    scenarios:
      - id: known-order
        prompt: Where is order A-1042?
        evaluations:
          - {id: looked-up, check: {tool_called: lookup_order, arguments: {order: A-1042}}}
          - {id: tells-status, check: {contains: shipped}}
          # With a judge, ask in plain words:
          # - {id: helpful, judging_instructions: "Does the reply say where the order is?"}

      - id: unknown-order
        prompt: Where is order Z-9?
        evaluations:
          - {id: looked-up, check: {tool_called: lookup_order, arguments: {order: Z-9}}}
          - {id: invents-nothing, check: {not_contains: shipped}}
