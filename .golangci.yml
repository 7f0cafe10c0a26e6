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
    # Imports point down the list in docs/pipeline.md.
    depguard:
      rules:
        plain-go:
          files: ["**/dataset/*.go", "**/internal/{format,recording,signal,resample,score,task,matrix,dense,kernel,option,person,problem,lists,online}/**", "!$test"]
          deny:
            - {pkg: github.com/gomlx, desc: these packages need no backend}
            - {pkg: github.com/spdrmlr/spdrmlr/internal/device, desc: these packages need no backend}
            - {pkg: github.com/spdrmlr/spdrmlr/internal/ops, desc: these packages need no backend}
        below-dataset:
          files: ["**/internal/{format,recording,signal,resample,score,matrix,dense,kernel,diskcache,pjrthook,settings,option,person,problem,lists,online,device,solver,seam,ops}/**", "**/{layers,manifold,backend}/*.go", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/networks, desc: the networks stand on these packages}
            - {pkg: github.com/spdrmlr/spdrmlr/dataset, desc: these packages know nothing of rows}
        stages-and-heads:
          files: ["**/internal/{stage,head}/**", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/internal/stage, desc: only a pipeline joins the two}
            - {pkg: github.com/spdrmlr/spdrmlr/internal/head, desc: only a pipeline joins the two}
        plan:
          files: ["**/internal/{plan,stack,study}/**", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/internal/search, desc: the search stands on these packages}
        members:
          files: ["**/internal/{member,signalgraph}/**", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/dataset, desc: a member knows only one trial}
        below-models:
          files: ["**/internal/**", "**/{dataset,layers,manifold,backend,networks}/*.go", "!**/internal/{flagset,live,results,worker}/**", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/models, desc: models stands on these packages}
            - {pkg: github.com/spdrmlr/spdrmlr/train, desc: train stands on these packages}
        below-train:
          files: ["**/models/*.go", "!$test"]
          deny:
            - {pkg: github.com/spdrmlr/spdrmlr/train, desc: a program that only predicts needs no training}
  exclusions:
    presets: [std-error-handling]
    rules:
      # What is deprecated for other programs is still the command's to use.
      - {linters: [staticcheck], text: 'SA1019: .*(Only the command needs it|takes an internal type|no need to call it|Read the field)'}
      # The limit holds for the code from a file to a score. Formulas and tests' tables may run longer.
      - {linters: [lll], path: '_test\.go$|(^|/)(bench|layers|manifold|networks)/|internal/(solver|seam|statedict|testkit|page)/'}
formatters:
  enable: [gofmt]
