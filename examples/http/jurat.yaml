agents:
  - id: shop
    kind: http
    url: http://127.0.0.1:8101/ask
    body: {question: "{{prompt}}", session: "{{run_id}}"}
    answer: reply.text
experiments:
  - id: returns
    agents: [shop]
    scenarios:
      - id: window
        prompt: How long do I have to return a lamp?
        evaluations:
          - {id: names-limit, check: {contains: 30 days}}
