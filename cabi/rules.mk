# libortshim.so and the Python package, for Linux. Paths are from the repository's root.

PREFIX ?= /usr/local
PYTHON ?= python3
ORTSHIM_VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
ORTSHIM_DEST = $(DESTDIR)$(PREFIX)

.PHONY: lib command install wheel test-c test-python

# Go knows what is out of date, so these two always ask it.
lib:
	cabi/build.sh build/libortshim.so
	ln -sf libortshim.so build/libortshim.so.1

command:
	go build -o build/bin/ortshim ./cmd/ortshim

install: lib command
	install -D build/bin/ortshim "$(ORTSHIM_DEST)/bin/ortshim"
	install -D build/libortshim.so "$(ORTSHIM_DEST)/lib/libortshim.so.1"
	ln -sf libortshim.so.1 "$(ORTSHIM_DEST)/lib/libortshim.so"
	install -D -m 644 cabi/ortshim.h "$(ORTSHIM_DEST)/include/ortshim.h"
	install -d "$(ORTSHIM_DEST)/lib/pkgconfig"
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(ORTSHIM_VERSION)|' cabi/ortshim.pc.in >"$(ORTSHIM_DEST)/lib/pkgconfig/ortshim.pc"

build/python/%/ready: python/tests/requirements-%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

wheel: build/python/build/ready
	rm -f dist/*.whl
	build/python/build/bin/hatchling build --target wheel

test-c:
	cabi/tests/run.sh

# Puts the wheel in build/python/oldest or build/python/newest.
.PHONY: venv-oldest venv-newest
venv-oldest venv-newest: venv-%: wheel build/python/%/ready
	build/python/$*/bin/pip install --quiet --disable-pip-version-check --no-deps --force-reinstall dist/*.whl

build/python/too-old/onnxruntime: build/python/oldest/ready
	build/python/oldest/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps --upgrade --target $(@D) onnxruntime==1.22.1
	touch $@

test-python: venv-oldest venv-newest build/python/too-old/onnxruntime
	ORT_DISABLE_TELEMETRY=1 build/python/oldest/bin/pytest --quiet python/tests/package
	ORT_DISABLE_TELEMETRY=1 build/python/newest/bin/pytest --quiet python/tests/package

include python/tests/clients/rules.mk
