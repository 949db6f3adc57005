agents:
  - {id: fixer, kind: command, command: [python3, ./agent.py]}
experiments:
  - id: bugs
    agents: [fixer]
    workspace:
      path: shop
      setup: [python3 -m compileall -q .]
      hidden: [check_rounding.py]    # The agent sees only check_prices.py.
      after: [python3 -m unittest check_prices check_rounding]
    scenarios:
      - id: discount
        prompt: A discount makes prices go up. Fix that.
        evaluations:
          - {id: tests-pass, check: {command_succeeded: unittest}}
