# One table of behaviours, through every way in. Paths are from the repository's root.

.PHONY: test-ways ways-drivers

ways_cc = $(CC) -O2 -Wall -Werror -pthread -I cabi -I build/ways/include python/tests/ways/driver.c -ldl
ways_link = -L build/ways/lib -L build -Wl,--no-as-needed,-rpath,'$$ORIGIN/lib:$$ORIGIN/..'

ways-drivers: lib
	cabi/tests/sdk.sh build/ways
	go -C python/tests/ways/go build -o "$(CURDIR)/build/ways/go" .
	$(ways_cc) -o build/ways/c-unlinked
	$(ways_cc) -o build/ways/c-linked $(ways_link) -lonnxruntime
	$(ways_cc) -o build/ways/c-with-ortshim $(ways_link) -lonnxruntime -lortshim

# WAYSFLAGS goes to pytest: `make test-ways WAYSFLAGS="-k c_exec"`.
test-ways: ways-drivers command venv-newest
	ORT_DISABLE_TELEMETRY=1 build/python/newest/bin/pytest --quiet python/tests/ways $(WAYSFLAGS)
