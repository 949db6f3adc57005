agents:
  - {id: shop, kind: python, function: "shop:run"}
experiments:
  - id: orders
    agents: [shop]
    scenarios:
      - id: status
        prompt: Where is order A-1042?
        evaluations:
          - {id: looked-up, check: {tool_called: lookup_order}}
          - {id: tells, check: {contains: shipped}}
