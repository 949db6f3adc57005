# Needs `claude` and `codex` on PATH, JURAT_SECRET_ANTHROPIC_API_KEY and JURAT_SECRET_OPENAI_API_KEY.
agents:
  - {id: claude, kind: claude-code}
  - {id: codex, kind: codex}

experiments:
  - id: greeting
    agents: [claude, codex]
    scenarios:
      - id: write-file
        prompt: Write the word hello to hello.txt, then tell me the name of the file.
        evaluations:
          - {id: names-file, check: {contains: hello.txt}}
