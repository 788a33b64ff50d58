version: "2"
linters:
  default: standard
  enable: [unconvert]
  settings:
    staticcheck:
      # Graph code reads like the papers' equations when GoMLX's operations need no prefix.
      dot-import-whitelist: [github.com/gomlx/gomlx/pkg/core/graph]
formatters:
  enable: [gofmt]
