version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, unconvert, unparam]
  settings:
    gocritic:
      disabled-checks: [appendAssign, exitAfterDefer, ifElseChain]
    staticcheck:
      # GoMLX's graph code is written with a dot import, so that formulas read as formulas.
      checks: [all, -ST1001]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
