agents:
  - {id: shop, kind: a2a, url: "http://127.0.0.1:8102"}
experiments:
  - id: refunds
    agents: [shop]
    scenarios:
      - id: asks-first
        prompt: I want a refund.
        turns: [A-1042]
        evaluations:
          - {id: names-order, check: {contains: Refunded A-1042}}
