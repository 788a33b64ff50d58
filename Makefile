# make test        sets up what it needs, then runs all tests and every notebook at smoke scale
# make lint        runs go vet, golangci-lint, ruff and mypy
# make notebooks   refreshes the committed notebooks, docs/results.json and the scorecard

OUT ?= out
FUZZTIME ?= 10000x
PYTHON_FILES = $(shell find . -name '*.py' -not -path './$(OUT)/*' -not -path './.*')

.PHONY: test setup browser go-test fuzz smoke lint notebooks
.NOTPARALLEL:

test: export MANYMODES_REQUIRE_XLA = 1
test: setup browser go-test fuzz smoke

setup:
	go run . setup

browser:
	@.ci/install-chromium

go-test:
	go test -count=1 -timeout 20m ./...

fuzz:
	@.ci/fuzz $(FUZZTIME)

# A cache of its own, so that every model is really trained.
smoke:
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		MANYMODES_CACHE=$$cache go run . run --scale smoke --out $(OUT)/smoke
	@grep -q '"backend": "xla:' $(OUT)/smoke/results.json || \
		{ echo 'The notebooks did not run on XLA: see `go run . doctor`.' >&2; exit 1; }

lint:
	go vet ./...
	golangci-lint run --build-tags prelude ./...
	ruff check $(PYTHON_FILES)
	mypy $(PYTHON_FILES)

# A cache of its own, so that the outputs show the learning curves and the true times.
notebooks:
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		MANYMODES_CACHE=$$cache go run . run --scale quick --in-place --out $(OUT)/quick
	cp $(OUT)/quick/results.json docs/results.json
	go run ./internal/scorecard

-include bench/bench.mk
