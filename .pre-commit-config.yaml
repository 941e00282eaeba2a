# The locked tools, so that these agree with CI.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: ./isaaclab.sh -p -m ruff check --fix, language: system, types: [python]}
      - {id: format, name: ruff format, entry: ./isaaclab.sh -p -m ruff format, language: system, types: [python]}
      - {id: imports, name: import rules, entry: .venv/bin/lint-imports, language: system, types: [python], pass_filenames: false}
