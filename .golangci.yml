version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - dupl
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - fatcontext
    - forbidigo
    - forcetypeassert
    - funlen
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - lll
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - promlinter
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - whitespace
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.Sleep$
          msg: wake on a watch, or requeue for the moment that matters
    funlen:
      lines: 80
      statements: 50
    ginkgolinter:
      forbid-focus-container: true
    gocognit:
      min-complexity: 25
    govet:
      enable-all: true
      disable: [fieldalignment, shadow]
    lll:
      line-length: 160
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Markers cannot be wrapped.
      - linters: [lll]
        source: '^\s*// \+'
      # Tables and Ginkgo containers are long and alike by design.
      - linters: [dupl, funlen, gocognit]
        path: _test\.go$
      # Tests pace load and faults.
      - linters: [forbidigo]
        path: (^test/|^hack/|_test\.go$)
      # Ginkgo, Gomega and the story helpers are made to be dot-imported.
      - linters: [revive, staticcheck]
        path: (^test/|_test\.go$)
        text: (dot-imports|ST1001)
      # A block of constants is documented once, and CRD fields by their enum.
      - linters: [revive]
        text: "exported const"

formatters:
  enable: [gci, gofmt]
  settings:
    gci:
      sections: [standard, default, prefix(understudy.sh/understudy)]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
