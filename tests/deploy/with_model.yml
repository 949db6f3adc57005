# Adds the scripted model, on a network without a way out. Paths are relative to the repository.
x-model: &model
  environment: {OPENAI_BASE_URL: "http://model:8000/v1", OPENAI_API_KEY: sk-test-0123456789abcdef}

services:
  model:
    image: jurat
    pull_policy: never
    init: true
    entrypoint: [python3, -c, "from model import ScriptedModel, web; web.run_app(ScriptedModel().app, port=8000)"]
    networks: [bus]
    volumes: ["./tests/support/model.py:/home/jurat/model.py:ro"]
  judge: *model
  runner: *model
