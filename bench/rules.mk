# The benchmarks, which docs/benchmarks.md describes. Paths are from the repository's root.

.PHONY: bench bench-workers worker-c worker-python worker-node

peers = go -C bench/peers run . -models "$(abspath $(ORTSHIM_MODELS))"
bench_python = build/python/bench/bin/python

bench: command fakes worker-python bench-workers
	$(with_ort) $(peers)
	$(with_ort) for sandbox in -no-hugepages -no-mremap; do $(peers) $$sandbox -via dropin -run '^unet$$' || exit 1; done
	$(with_ort) $(peers) -mimalloc -via c -run '^(silero|add)$$'
	$(with_ort) go run ./bench/session
	$(bench_python) bench/overhead.py
	PYTHON=$(bench_python) go run ./bench/copy
	$(with_ort) LD_LIBRARY_PATH=build/fake go run ./bench/neuron

bench-workers: command lib build/python/bench/ready build/clients/minilm/model.onnx
	$(bench_python) bench/workers.py

# bench/peers makes the rest as it needs them.

build/python/bench/ready: bench/requirements.txt examples/models/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(bench_python) -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

build/resnet-50.onnx: bench/peers/resnet.py build/python/bench/ready
	$(bench_python) $< $@

worker-c: lib
	cabi/tests/sdk.sh build/workers
	$(CC) -O2 -Wall -Werror -I cabi -I build/workers/include -o build/workers/c bench/peers/workers/worker.c bench/peers/workers/floor.c \
		-L build/workers/lib -lonnxruntime -L build -lortshim -Wl,-rpath,'$$ORIGIN/lib:$$ORIGIN/..'

worker-python: wheel build/python/bench/ready
	$(bench_python) -m pip install --quiet --disable-pip-version-check --no-deps --force-reinstall dist/*.whl

worker-node: lib command build/node/ready
	mkdir -p build/workers
	$(CC) -O2 -Wall -Werror -shared -fPIC -I cabi -o build/workers/stats.node bench/peers/workers/stats.c
