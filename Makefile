export CGO_ENABLED := 0
# Property tests repeat unless you choose another seed.
export RAPID_SEED ?= 1

PREFIX ?= /usr/local
BUILD := go build -buildvcs=false -ldflags='-s -w'

PYTHON_FILES = $(shell git ls-files '*.py' ':!*/testdata/*')

TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
MAINTAINER ?= The spraycan project <spraycan@localhost>
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null)
DIST = MAINTAINER='$(MAINTAINER)' SOURCE_DATE_EPOCH='$(SOURCE_DATE_EPOCH)' go run ./tools/dist

.PHONY: all build share docs installers install dist dist-check demo test lint bench microbench lab clean

all: build share

build:
	$(BUILD) -o bin/spraycan ./cmd/spraycan

# Man pages, completions and the spec's schema.
share: build
	rm -rf share
	$(DIST) share bin/spraycan share

# The manual's command reference.
docs: build
	$(DIST) docs bin/spraycan docs/reference/commands.md

# The binaries that a bundle carries when its site is another platform than the builder.
installers:
	GOOS=linux GOARCH=amd64 $(BUILD) -o bin/spraycan-linux-amd64 ./cmd/spraycan
	GOOS=linux GOARCH=arm64 $(BUILD) -o bin/spraycan-linux-arm64 ./cmd/spraycan

install:
	@test -x bin/spraycan || { echo 'run `make` first' >&2; exit 1; }
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/spraycan* "$(DESTDIR)$(PREFIX)/bin"
	test ! -d share || find share -type f | while read -r file; do \
		(umask 022 && mkdir -p "$(DESTDIR)$(PREFIX)/$${file%/*}") && install -m 644 "$$file" "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done

dist: share
	rm -rf dist
	for target in $(TARGETS); do \
		GOOS=$${target%/*} GOARCH=$${target#*/} $(BUILD) -o dist/spraycan-$${target%/*}-$${target#*/} ./cmd/spraycan || exit; \
	done
	cp share/spraycan/spraycan.schema.json dist
	$(DIST) release share dist

dist-check: dist
	tools/dist/check

demo: build $(if $(filter Linux,$(shell uname)),,installers)
	@go run ./test/demo bin/spraycan

# The longest package starts first, and its tests often wait for other programs. `make lint` runs go vet.
test:
	go test -vet=off -timeout 30m -parallel 4 ./test/e2e ./test/scripts ./...

# A cached finding names its file by the whole path, so checkouts cannot share the linter's cache.
lint:
	go vet ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' golangci-lint run
	git grep -IlzE '^#!/.*\b(ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar' | xargs -0 shellcheck
	ruff check --no-cache --line-length 120 --extend-select ANN0,ANN2,B,I $(PYTHON_FILES)
	ruff format --no-cache --line-length 120 --check $(PYTHON_FILES)
	mypy --strict --cache-dir .cache/mypy $(PYTHON_FILES)

bench: build
	go run ./test/bench $(BENCHFLAGS)

microbench:
	go test -run '^$$' -bench . ./...

lab: build
	go run ./test/lab --kubespray "$(KUBESPRAY)" --spraycan bin/spraycan $(LABFLAGS)

clean:
	rm -rf bin share dist .cache
