version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, lll, unconvert, unparam]
  settings:
    gocritic:
      disabled-checks: [appendAssign, exitAfterDefer, ifElseChain]
    lll:
      line-length: 140
    staticcheck:
      # GoMLX's graph code is written with a dot import, so that formulas read as formulas.
      checks: [all, -ST1001]
    # Imports point down the list in docs/architecture.md.
    depguard:
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
        compute:
          files: ["**/internal/compute/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
            - github.com/spdrmlr/spdrmlr/internal/compute
        data:
          files: ["**/internal/data/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
            - github.com/spdrmlr/spdrmlr/internal/compute
            - github.com/spdrmlr/spdrmlr/internal/data
        stats:
          files: ["**/internal/stats/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
            - github.com/spdrmlr/spdrmlr/internal/stats
        manifold:
          files: ["**/manifold/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/compute/ops
            - github.com/spdrmlr/spdrmlr/internal/compute/solver
        layers:
          files: ["**/{layers,backend}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
            - github.com/spdrmlr/spdrmlr/internal/compute
            - github.com/spdrmlr/spdrmlr/manifold
        dataset:
          files: ["**/dataset/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spdrmlr/spdrmlr/, desc: imports point down the list in docs/architecture.md}]
          allow:
            - github.com/spdrmlr/spdrmlr/internal/base
            - github.com/spdrmlr/spdrmlr/internal/compute/linalg
            - github.com/spdrmlr/spdrmlr/internal/data
        fit:
          files: ["**/{internal/fit/**,networks/*.go}", "!$test"]
          deny:
            - pkg: github.com/spdrmlr/spdrmlr/models
            - pkg: github.com/spdrmlr/spdrmlr/train
            - pkg: github.com/spdrmlr/spdrmlr/report
            - pkg: github.com/spdrmlr/spdrmlr/internal/front
        models:
          files: ["**/models/*.go", "!$test"]
          deny:
            - pkg: github.com/spdrmlr/spdrmlr/train
            - pkg: github.com/spdrmlr/spdrmlr/report
            - pkg: github.com/spdrmlr/spdrmlr/internal/front
        train:
          files: ["**/train/*.go", "!$test"]
          deny:
            - pkg: github.com/spdrmlr/spdrmlr/report
            - pkg: github.com/spdrmlr/spdrmlr/internal/front
  exclusions:
    presets: [std-error-handling]
    rules:
      # The limit holds for the code from a file to a score. Formulas and tests' tables may run longer.
      - {linters: [lll], path: '_test\.go$|(^|/)(bench|layers|manifold|networks)/|/(solver|xlahook|statedict|testkit|page)/'}
formatters:
  enable: [gofmt]
