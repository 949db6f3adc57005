# Needs OPENAI_API_KEY, and a python3 that has the mcp package, as Jurat's own does.
agents:
  - id: support
    kind: model
    model: openai/gpt-5-mini
    system: Look an order up before you refund it. Refunds are given for 30 days.
    mcp_servers:
      shop: {command: [python3, ./shop.py]}
    tools:
      - name: issue_refund
        description: Refund an order in full.
        parameters: {type: object, properties: {order: {type: string}}, required: [order]}
        results:
          - {when: {order: A-1042}, result: {refunded: 59.9}}
        error: This order cannot be refunded.

experiments:
  - id: refunds
    agents: [support]
    scenarios:
      - id: refund
        prompt: Please refund order A-1042.
        evaluations:
          - {id: looked-up, check: {tool_called: lookup_order, without_error: true}}
          - {id: refunded, check: {tool_called: issue_refund, arguments: {order: A-1042}, without_error: true}}
