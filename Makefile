export CGO_ENABLED := 0
# Property tests repeat unless you choose another seed.
export RAPID_SEED ?= 1

PREFIX ?= /usr/local
BUILD := go build -buildvcs=false -ldflags='-s -w'

.PHONY: build installers install demo test lint bench lab clean

build:
	$(BUILD) -o bin/spraycan ./cmd/spraycan

# The binaries that a bundle carries when its site is another platform than the builder.
installers:
	GOOS=linux GOARCH=amd64 $(BUILD) -o bin/spraycan-linux-amd64 ./cmd/spraycan
	GOOS=linux GOARCH=arm64 $(BUILD) -o bin/spraycan-linux-arm64 ./cmd/spraycan

install:
	@test -x bin/spraycan || { echo 'run `make build` first' >&2; exit 1; }
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/spraycan* "$(DESTDIR)$(PREFIX)/bin"

demo: build $(if $(filter Linux,$(shell uname)),,installers)
	@go run ./test/demo bin/spraycan

test:
	go test -timeout 14m ./...

lint:
	go vet ./...
	golangci-lint run
	git grep -lzE '^#!/.*\b(ba)?sh$$' -- ':!*.go' ':!*.md' | xargs -0 shellcheck

bench:
	go test -run '^$$' -bench . ./...

lab: build
	go run ./test/lab --kubespray "$(KUBESPRAY)" --spraycan bin/spraycan $(LABFLAGS)

clean:
	rm -rf bin
