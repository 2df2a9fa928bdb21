version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives # a mistyped directive is otherwise just a comment
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: # these fail only when called twice
        - (*github.com/yalue/onnxruntime_go.SessionOptions).Destroy
        - (*github.com/yalue/onnxruntime_go.DynamicAdvancedSession).Destroy
        - (*github.com/yalue/onnxruntime_go.RunOptions).Destroy
        - (*github.com/yalue/onnxruntime_go.Tensor[float32]).Destroy
    gocritic:
      disabled-checks:
        - dupSubExpr # the code that cgo generates trips these two
        - underef
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - float-compare # outputs must be bit-identical
        - require-error # a table reports every row that fails
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/ortshim/go-ortshim

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
