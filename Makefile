# Every Go module here: the main one, and the example plugins.
MODULES := . $(patsubst %/go.mod,%,$(wildcard examples/plugins/*/go.mod))
each = $(foreach module,$(MODULES),(cd $(module) && $(1)) &&) true

PYTHON ?= python3
VENV ?= .venv

export CGO_ENABLED := 0

.PHONY: build install dist test test-go test-python race lint compat generate fuzz bench

build:
	go build -o unspool ./cmd/unspool

# The same place as `go install` uses, unless told otherwise.
BINDIR ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
install:
	go build -o "$(DESTDIR)$(BINDIR)/unspool" ./cmd/unspool

SYSTEMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
DISTFLAGS ?= -trimpath -ldflags='-s -w'
dist:
	rm -rf dist
	@set -e; for system in $(SYSTEMS); do \
		os=$${system%/*} arch=$${system#*/}; name=unspool-$(VERSION)-$$os-$$arch; echo "dist/$$name"; \
		mkdir -p dist/$$name; cp -R LICENSE README.md docs dist/$$name; \
		GOOS=$$os GOARCH=$$arch go build $(DISTFLAGS) -o dist/$$name/unspool$$(GOOS=$$os go env GOEXE) ./cmd/unspool; \
		if [ $$os = windows ]; then (cd dist && $(PYTHON) -m zipfile -c $$name.zip $$name); \
		else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) unspool-* > SHA256SUMS

test: test-go test-python

# Tests that need the host take it from UNSPOOL_BINARY, and build their own without that.
test-go: build
	$(call each,UNSPOOL_BINARY=$(CURDIR)/unspool go test ./...)

test-python: build $(VENV)/.installed
	UNSPOOL_BINARY=$(CURDIR)/unspool $(VENV)/bin/python -m pytest python

$(VENV)/.installed: python/pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --editable './python[test]'
	touch $@

# The race detector needs cgo, and so a C compiler. By default it leaves out the packages
# whose tests are mostly decoding, which it slows tenfold, and the tools. Without GORACE, every
# host that a test starts would sleep for a second as it exits.
RACE ?= $(shell go list ./... | grep -vE '/(sdk/codec.*|sdk/decodertest|plugins|plugins/(parquet|rosbag)|internal/tools/.*|bench/.*|examples/.*)$$')
race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -short $(RACE)

# golangci-lint includes go vet.
lint:
	$(call each,golangci-lint run ./...)
	ruff check .
	ruff format --check .
	mypy

# The commit of the release whose programs must keep working.
RELEASE := 5cfdca7
compat:
	go run ./internal/tools/compat $(RELEASE)

generate:
	go generate ./internal/wire

FUZZTIME ?= 1m
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package; \
		done; \
	done

bench: build
	python3 bench/run.py --unspool ./unspool
