# make gpu-check     compares CUDA's results with the CPU's, and times the workloads on CUDA
# make gpu-kit       builds a folder that tries everything on a machine that has JAX and a card, but no Go or network
# make gpu-kit-test  runs that kit here, with the CPU's plugin in CUDA's place
# make gpu-compile   compiles every family of graph for an A100 and an H100, with no card, and checks precision and trip counts

# Set CUDA_PLUGIN to a plugin of your own. Otherwise set-up fetches conda-forge's, which takes 6 GB.
CUDA_PLUGIN ?=
# Set PROGRAMS to the folder that an earlier gpu-compile has filled, to compile those again and run no test.
PROGRAMS ?=

.PHONY: gpu-check gpu-compile gpu-compiler gpu-kit gpu-kit-test

gpu-check:
	GOMLX_BACKEND=xla:cpu go run . setup
	GOMLX_BACKEND=xla:cuda go run . setup
	GOMLX_BACKEND=xla:cuda go test ./bench -count=1 -timeout 1h -v -run AgreesWithTheCPU -bench Workload -device xla:cuda

gpu-compiler:
	mkdir -p $(OUT)
	$(CC) -o $(OUT)/gpu-compile -I "$$(go list -f '{{.Dir}}' github.com/gomlx/go-xla/pkg/pjrt)" bench/gpu/compile.c -ldl

gpu-compile: export MANYMODES_REQUIRE_XLA = 1
gpu-compile: gpu-compiler
	$(if $(CUDA_PLUGIN),,MANYMODES_CUDA=conda) GOMLX_BACKEND=xla:cpu go run . setup
	$(if $(PROGRAMS),,rm -rf $(OUT)/gpu-programs)
	go run ./tools/gpucompile -compiler $(OUT)/gpu-compile -plugin "$(CUDA_PLUGIN)" -programs "$(or $(PROGRAMS),$(OUT)/gpu-programs)" -only '$(ONLY)'

KIT = $(OUT)/gpu-kit
KIT_NOTEBOOK = 00-start-here
KIT_MIB = 60

gpu-kit: export MANYMODES_REQUIRE_XLA = 1
gpu-kit: export GOMLX_BACKEND = xla:cpu
gpu-kit: setup gpu-compiler
	rm -rf $(KIT) && mkdir -p $(KIT)/bin $(KIT)/peers
	go build -ldflags='-s -w' -o $(KIT)/bin/device ./kernel/cmd/device
	go test -c -ldflags='-s -w' -o $(KIT)/bin/bench ./bench
	go run ./kernel/cmd/bundle -warm notebooks/$(KIT_NOTEBOOK).ipynb && mv out/bundle $(KIT)/bin/$(KIT_NOTEBOOK).notebook
	cp $(OUT)/gpu-compile $(KIT)/bin/api
	cp bench/peers/jax_peer.py bench/peers/torch_peer.py $(KIT)/peers
	cp bench/gpu/run.py $(KIT)
	$(KIT)/bin/bench -test.run KeepTheCPUsResults -keep $(KIT)/cpu
	gzip $(KIT)/bin/*
	@size=$$(du -sm $(KIT) | cut -f1); echo "$(KIT) has $$size MiB."; [ $$size -lt $(KIT_MIB) ]

gpu-kit-test: gpu-kit $(PEERS)/bin/python
	cp "$$(GOMLX_BACKEND=xla:cpu go run . doctor --json | sed -n 's/^ *"plugin": "\(.*\)",$$/\1/p')" $(OUT)/xla_cuda_plugin.so
	$(PEERS)/bin/python $(KIT)/run.py --plugin $(OUT)/xla_cuda_plugin.so --out $(OUT)/gpu-kit-report
