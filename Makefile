# `make demo` and `make test` need Go, a C compiler, and Python with pip.

export ORT_DISABLE_TELEMETRY := 1

# The folders that are Go modules. Heavy dependencies stay out of the first.
MODULES := . bench/peers examples/models examples/server

# $(with_ort) COMMAND runs it on $ORTSHIM_LIBRARY, or else on the pinned ONNX Runtime.
with_ort = export ORTSHIM_LIBRARY="$${ORTSHIM_LIBRARY:-$$(build/bin/ortshim install)}" && test -n "$$ORTSHIM_LIBRARY" &&

.PHONY: demo test test-models test-long conformance fakes gpu-check

demo: command
	$(with_ort) build/bin/ortshim compare testdata/unet.onnx

include cabi/rules.mk bench/rules.mk python/tests/ways/rules.mk python/tests/container/rules.mk

# Tests read ORT and the environment in ways that Go's test cache cannot see.
test: command
	$(with_ort) for module in $(MODULES); do go -C $$module test -count=1 -timeout 5m $(TESTFLAGS) ./... || exit 1; done

# These need $ORTSHIM_MODELS, a network and more; see docs/examples.md.
test-models: command
	$(with_ort) go test -count=1 -tags models -run Trained ./ortshim/internal/dropintest
	$(with_ort) for module in examples/models examples/server; do go -C $$module test -count=1 -tags models ./... || exit 1; done

# Every case of the limit's sweep, and a ten-minute soak. These need $ORTSHIM_MODELS too.
test-long: command
	$(with_ort) ORTSHIM_LONG=1 go test -count=1 -timeout 30m -v -tags models -run 'Sweep|Soak' ./ortshim/internal/dropintest

conformance: command
	@$(with_ort) go run ./conformance

fakes:
	mkdir -p build/fake
	provider/cuda/cudatest/fake/build.sh build/fake/libcuda.so.1
	$(CC) -shared -fPIC -pthread -O2 -Wl,-soname,libnrt.so.1 -o build/fake/libnrt.so.1 provider/neuron/neurontest/fake/libnrt.c

# Fills build/gpu with programs for a GPU machine; see docs/cuda.md.
gpu-check: command
	$(with_ort) bench/gpu/build.sh build/gpu
