# make test        sets up what it needs, then runs all tests and every notebook at smoke scale
# make lint        runs go vet, golangci-lint, ruff and mypy
# make notebooks   refreshes the committed notebooks, and docs/results.json and the scorecard over three seeds

OUT ?= out
FUZZTIME ?= 10000x
SEEDED = $(shell grep -lE 'nb\.(Claim|Judge)' $$(grep -lF 'Param(\"seed' notebooks/*.ipynb))
PYTHON_FILES = $(shell find . -name '*.py' -not -path './$(OUT)/*' -not -path './.*')

.PHONY: test setup browser go-test fuzz smoke lint notebooks
.NOTPARALLEL:

test: export MANYMODES_REQUIRE_XLA = 1
# The notebooks and the fuzzers leave a core idle, so the Go tests run beside them and take what is left.
test: setup browser
	@$(MAKE) smoke fuzz & others=$$!; nice -n 5 $(MAKE) go-test; status=$$?; wait $$others && exit $$status

setup:
	go run . setup

browser:
	@.ci/install-chromium

# The tests in e2e take longest and often wait, so they start first and have a slot of their own.
go-test:
	go test -count=1 -timeout 25m -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) ./e2e ./...

fuzz:
	@.ci/fuzz $(FUZZTIME)

# A cache of its own, so that every model is really trained. Runs this short are mostly compilation, a third of which is unrolling.
smoke: export XLA_FLAGS += --xla_backend_extra_options=xla_cpu_disable_loop_unrolling
smoke:
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		MANYMODES_CACHE=$$cache go run . run --scale smoke --out $(OUT)/smoke
	@grep -q '"backend": "xla:' $(OUT)/smoke/results.json || \
		{ echo 'The notebooks did not run on XLA: see `go run . doctor`.' >&2; exit 1; }

# golangci-lint caches findings with their paths, and misses the nolint comments if another checkout made them and is gone.
lint: export GOLANGCI_LINT_CACHE = $(abspath $(OUT))/lint-cache
lint:
	go vet ./...
	golangci-lint run --build-tags prelude ./...
	ruff check $(PYTHON_FILES)
	mypy $(PYTHON_FILES)

# A cache of its own, so that the outputs show the learning curves and the true times.
notebooks:
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		export MANYMODES_CACHE=$$cache && go run . run --in-place --out $(OUT)/seed-1 && \
		for seed in 2 3; do go run . run $(SEEDED) --set seed=$$seed --out $(OUT)/seed-$$seed || exit; done
	go run ./tools/scorecard docs/results.json $(OUT)/seed-[123]/results.json

-include bench/bench.mk
-include bench/conditional.mk
-include bench/gpu.mk
