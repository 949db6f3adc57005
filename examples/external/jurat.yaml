# With `jurat up` running, in this folder:
#   eval "$(jurat env --shell)"
#   jurat apply jurat.yaml
#   python worker.py &
#   jurat run jurat.yaml
#   python publish.py
agents:
  - {id: shop, kind: external}
experiments:
  - id: orders
    agents: [shop]
    scenarios:
      - id: status
        prompt: Where is order A-1042?
        evaluations:
          - {id: names-order, check: {contains: A-1042}}
