# make gpu-check     compares CUDA's results with the CPU's, and times the workloads on CUDA
# make gpu-compile   compiles every family of graph for an A100, with no card, and checks precision and trip counts

# Set CUDA_PLUGIN to a plugin of your own. Otherwise set-up fetches conda-forge's, which takes 6 GB.
CUDA_PLUGIN ?=

.PHONY: gpu-check gpu-compile

gpu-check:
	GOMLX_BACKEND=xla:cpu go run . setup
	GOMLX_BACKEND=xla:cuda go run . setup
	GOMLX_BACKEND=xla:cuda go test ./bench -count=1 -timeout 1h -v -run AgreesWithTheCPU -bench Workload -device xla:cuda

gpu-compile: export MANYMODES_REQUIRE_XLA = 1
gpu-compile:
	$(if $(CUDA_PLUGIN),,MANYMODES_CUDA=conda go run . setup)
	mkdir -p $(OUT)
	$(CC) -o $(OUT)/gpu-compile -I "$$(go list -f '{{.Dir}}' github.com/gomlx/go-xla/pkg/pjrt)" bench/gpu/compile.c -ldl
	go test ./bench -count=1 -timeout 1h -v -run 'GPUCompile$(ONLY)' -gpu-compiler "$(abspath $(OUT))/gpu-compile" $(if $(CUDA_PLUGIN),-gpu-plugin "$(CUDA_PLUGIN)")
