# make bench       times the workloads here, in JAX and in PyTorch, and prints the ratios

# Set PEERS to an environment of your own that has JAX and PyTorch, such as one for CUDA.
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/manymodes-peers
ROUNDS ?= 3

.PHONY: bench

$(PEERS)/bin/python:
	micromamba create --yes --quiet --prefix $(PEERS) --override-channels --channel conda-forge \
		python=3.12 jax 'jaxlib=*=cpu*' pytorch-cpu

bench: setup $(PEERS)/bin/python
	go test -c -o $(OUT)/bench.test ./bench
	$(PEERS)/bin/python bench/compare.py $(OUT)/bench.test --rounds $(ROUNDS)
