version: "2"
run:
  tests: true
  build-tags: [manpages]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - unconvert
  settings:
    misspell:
      ignore-rules: [rela] # ELF's relocations with addends
  exclusions:
    presets:
      # Close of a file that was only read, and prints to a stream whose owner checks it on Flush.
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
