# make gpu-check     compares CUDA's results with the CPU's, and times the workloads on CUDA
# make gpu-compile   compiles every family of graph for an A100 and an H100, with no card, and checks precision and trip counts

# Set CUDA_PLUGIN to a plugin of your own. Otherwise set-up fetches conda-forge's, which takes 6 GB.
CUDA_PLUGIN ?=
# Set PROGRAMS to the folder that an earlier gpu-compile has filled, to compile those again and run no test.
PROGRAMS ?=

.PHONY: gpu-check gpu-compile gpu-compiler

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
