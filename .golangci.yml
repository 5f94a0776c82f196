version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # The layers of docs/architecture.md. Each lists what of Assay it may import, beside itself.
    depguard:
      rules:
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          allow:
            - github.com/assay/assay/internal
            - github.com/assay/assay/loadgen
            - github.com/assay/assay/scenarios
            - github.com/assay/assay/report
            - github.com/assay/assay/signing
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/store
            - github.com/assay/assay/internal/output
            - github.com/assay/assay/internal/analysis
            - github.com/assay/assay/internal/collect
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/report
            - github.com/assay/assay/signing
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        output:
          list-mode: lax
          files: ["**/internal/output/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/output
            - github.com/assay/assay/internal/analysis
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/scenarios
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        analysis:
          list-mode: lax
          files: ["**/internal/analysis/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/analysis
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
            - {pkg: "net$", desc: analysis takes plain data}
            - {pkg: net/http, desc: analysis takes plain data}
        measure:
          list-mode: lax
          files: ["**/internal/measure/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/measure
            - github.com/assay/assay/internal/collect
            - github.com/assay/assay/internal/target
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen
            - github.com/assay/assay/scenarios
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
            - {pkg: html/template, desc: measuring writes no page}
        collect:
          list-mode: lax
          files: ["**/internal/collect/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/collect
            - github.com/assay/assay/internal/target
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        target:
          list-mode: lax
          files: ["**/internal/target/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/target
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/loadgen
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        evidence:
          list-mode: lax
          files: ["**/internal/evidence/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/evidence
            - github.com/assay/assay/internal/base
            - github.com/assay/assay/report
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        sim:
          list-mode: lax
          files: ["**/internal/sim/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/sim
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        loadgen:
          list-mode: lax
          files: ["**/loadgen/**", "!$test"]
          allow:
            - github.com/assay/assay/loadgen
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        scenarios:
          list-mode: lax
          files: ["**/scenarios/**", "!$test"]
          allow:
            - github.com/assay/assay/scenarios
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        report:
          list-mode: lax
          files: ["**/report/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/evidence/telemetry
            - github.com/assay/assay/internal/protocol/provider
            - github.com/assay/assay/report
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        protocol:
          list-mode: lax
          files: ["**/internal/protocol/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/protocol
            - github.com/assay/assay/loadgen/record
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
        base:
          list-mode: lax
          files: ["**/internal/base/**", "**/signing/**", "!$test"]
          allow:
            - github.com/assay/assay/internal/base
          deny:
            - {pkg: github.com/assay/assay, desc: imports point down the layers}
    gocritic:
      disable-all: true
      enabled-checks: [initClause]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
