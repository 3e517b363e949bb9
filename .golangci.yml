version: "2"
linters:
  default: standard
  enable: [errorlint, lll, misspell, nilerr, unconvert, unparam, wastedassign]
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag, which holds a flag's help, cannot be broken over lines.
      - linters: [lll]
        source: '`[^`]*help:"[^`]*`$'
formatters:
  enable: [gofmt]
