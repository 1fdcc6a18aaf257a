version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gocognit
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-naming
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # The import rules of docs/architecture.md. A trailing $ matches one package.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/core/*/*.go", "!$test"]
          allow:
            - github.com/unspool/unspool/internal/util/arena
          deny:
            - {pkg: github.com/unspool/unspool, desc: a leaf imports nothing of ours but the arena}
        core:
          list-mode: strict
          files: ["${base-path}/core/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/apache/arrow-go/v18/arrow
            - golang.org/x/sync/errgroup
            - golang.org/x/text/encoding/unicode
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/internal/annotation
            - github.com/unspool/unspool/internal/fieldindex
            - github.com/unspool/unspool/internal/filter
            - github.com/unspool/unspool/internal/op
            - github.com/unspool/unspool/internal/util/
            - github.com/unspool/unspool/internal/union
          deny:
            - {pkg: net, desc: the core knows no network}
            - {pkg: os, desc: the core knows no file or process}
        sdk:
          list-mode: lax
          files: ["${base-path}/sdk/*.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/sdk/codec
            - github.com/unspool/unspool/sdk/internal/
            - github.com/unspool/unspool/internal/filter
            - github.com/unspool/unspool/internal/util/beneath
            - github.com/unspool/unspool/internal/util/collector
            - github.com/unspool/unspool/internal/util/guard
            - github.com/unspool/unspool/internal/util/each
            - github.com/unspool/unspool/internal/wire
          deny:
            - {pkg: github.com/unspool/unspool, desc: "the SDK imports only the leaves, the codecs and the wire protocol"}
        codecs:
          list-mode: lax
          files: ["${base-path}/sdk/codec/**.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/sdk/codec
            - github.com/unspool/unspool/internal/annotation
          deny:
            - {pkg: github.com/unspool/unspool, desc: a codec imports only the leaves and other codecs}
        plugins:
          list-mode: lax
          files: ["${base-path}/plugins/**.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/sdk
            - github.com/unspool/unspool/plugins/
          deny:
            - {pkg: github.com/unspool/unspool, desc: a bundled plugin gets no more than any other}
        host-libraries:
          files: ["${base-path}/registry/**.go", "${base-path}/catalog/**.go", "${base-path}/stream/**.go", "${base-path}/internal/query/**.go", "!$test"]
          deny:
            - {pkg: github.com/unspool/unspool/plugins, desc: the host knows no format}
            - {pkg: github.com/unspool/unspool/sdk/codec, desc: the host knows no encoding}
        front-ends:
          files: ["$all", "!${base-path}/internal/app/**.go", "!${base-path}/cmd/**.go", "!$test"]
          deny:
            - {pkg: github.com/unspool/unspool/internal/app, desc: "nothing below the front ends imports them"}
        front-door:
          files: ["$all", "!${base-path}/internal/app/**.go", "!${base-path}/cmd/**.go", "!${base-path}/examples/**.go", "!${base-path}/bench/**.go", "!$test"]
          deny:
            - {pkg: github.com/unspool/unspool$, desc: "the root package stands on the libraries, and none imports it"}
        output:
          files: ["${base-path}/output/**.go", "!$test"]
          deny:
            - {pkg: github.com/unspool/unspool/core$, desc: "a writer takes batches, and runs no plan"}
            - {pkg: github.com/unspool/unspool/catalog, desc: "a writer takes batches, and finds no file"}
            - {pkg: github.com/unspool/unspool/registry, desc: "a writer knows no decoder"}
            - {pkg: github.com/unspool/unspool/stream, desc: "a writer follows no file"}
            - {pkg: github.com/unspool/unspool/plugins, desc: "a writer knows no log format"}
        util:
          list-mode: lax
          files: ["${base-path}/internal/util/**.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/fault
            - github.com/unspool/unspool/internal/util/
          deny:
            - {pkg: github.com/unspool/unspool, desc: "a utility knows nothing of logs"}
            - {pkg: github.com/apache/arrow-go, desc: "a utility knows nothing of logs"}
        operators:
          list-mode: lax
          files: ["${base-path}/internal/op/**.go", "!${base-path}/internal/op/operators/*.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/internal/op$
            - github.com/unspool/unspool/internal/op/timeline
            - github.com/unspool/unspool/internal/op/cell
            - github.com/unspool/unspool/internal/op/retype
            - github.com/unspool/unspool/internal/annotation
            - github.com/unspool/unspool/internal/camera
            - github.com/unspool/unspool/internal/expr
            - github.com/unspool/unspool/internal/filter
            - github.com/unspool/unspool/internal/tf
            - github.com/unspool/unspool/internal/util/
          deny:
            - {pkg: github.com/unspool/unspool, desc: "an operator imports neither core, nor catalog, nor another operator"}
        operator-list:
          list-mode: lax
          files: ["${base-path}/internal/op/operators/*.go", "!$test"]
          allow:
            - github.com/unspool/unspool/core/
            - github.com/unspool/unspool/internal/op
            - github.com/unspool/unspool/internal/util/
          deny:
            - {pkg: github.com/unspool/unspool, desc: "core imports the list of operators, so it imports nothing above them"}
        # Only the code that reads and writes the release's formats may name an operator, and
        # the command that is made of one.
        operators-by-trait:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/op/**.go", "!${base-path}/core/*_released.go", "!${base-path}/catalog/*_released.go", "!${base-path}/internal/app/frames/*.go", "!$test"]
          allow:
            - github.com/unspool/unspool/internal/op/cell
            - github.com/unspool/unspool/internal/op/operators
            - github.com/unspool/unspool/internal/op/retype
            - github.com/unspool/unspool/internal/op/timeline
          deny:
            - {pkg: github.com/unspool/unspool/internal/op/, desc: "use an operator through its traits and the list, not by name"}
        examples:
          files: ["${base-path}/examples/**.go"]
          deny:
            - {pkg: github.com/unspool/unspool/internal, desc: examples use public packages only}
        light-plugins:
          files: ["${base-path}/sdk/**.go", "${base-path}/core/**.go", "${base-path}/internal/wire/**.go", "!$test"]
          deny:
            - {pkg: github.com/apache/arrow-go/v18/parquet, desc: it doubles a plugin's build time}
            - {pkg: github.com/apache/arrow-go/v18/arrow/compute, desc: it doubles a plugin's build time}
            - {pkg: github.com/apache/arrow-go/v18/arrow/flight, desc: it doubles a plugin's build time}
  exclusions:
    generated: strict
    rules:
      # A method that implements an interface is documented by the interface.
      - linters: [revive]
        text: "exported method .*\\.(Error|String) should have comment"
      # These stay public for released programs, and our own packages still need them.
      - linters: [staticcheck]
        text: "SA1019: .* is deprecated: Only for unspool's own packages"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/unspool/unspool]

run:
  allow-parallel-runners: true
