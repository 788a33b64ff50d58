# make bench       times the workloads here, in JAX and in PyTorch, and prints the ratios, then the samplers
# make bench-samplers   times only the samplers, beside NumPyro, an SMC in JAX and nautilus
# make bench-cells      times cells beside IPython's, and calls from a cell beside a plain program's

# Set PEERS to an environment of your own that has JAX, NumPyro and PyTorch, such as one for CUDA.
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/manymodes-peers
ROUNDS ?= 3

.PHONY: bench bench-workloads bench-samplers bench-binary bench-cells

$(PEERS)/bin/python:
	micromamba create --yes --quiet --prefix $(PEERS) --override-channels --channel conda-forge \
		python=3.12 jax 'jaxlib=*=cpu*' pytorch-cpu numpyro nautilus-sampler $(NOTEBOOK_PEER)

NOTEBOOK_PEER = ipykernel matplotlib-base

bench-cells: setup $(PEERS)/bin/python
	$(PEERS)/bin/python -c 'import ipykernel, matplotlib' 2>/dev/null || \
		micromamba install --yes --quiet --prefix $(PEERS) --override-channels --channel conda-forge $(NOTEBOOK_PEER)
	go test ./e2e -count=1 -v -run Latency -latency -peers $(abspath $(PEERS))

bench: bench-workloads bench-samplers

bench-binary: setup $(PEERS)/bin/python
	go test -c -o $(OUT)/bench.test ./bench

bench-samplers: bench-binary
	$(PEERS)/bin/python -c 'import nautilus' 2>/dev/null || \
		micromamba install --yes --quiet --prefix $(PEERS) --override-channels --channel conda-forge nautilus-sampler
	$(PEERS)/bin/python bench/samplers.py $(OUT)/bench.test $(OUT)/samplers

bench-workloads: bench-binary
	$(PEERS)/bin/python bench/compare.py $(OUT)/bench.test --rounds $(ROUNDS)
