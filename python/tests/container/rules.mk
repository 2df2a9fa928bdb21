# Limits under real cgroups, in an emulated guest. Besides what the wheel needs, this needs Debian
# on amd64, with qemu-system-x86, e2fsprogs and apt's lists. Paths are from the repository's root.

CONTAINER := python/tests/container
container_bin := build/container/python/bin

.PHONY: test-container container-disk

# CONTAINERFLAGS goes to pytest: `make test-container CONTAINERFLAGS="-k forked"`.
test-container: container-disk
	$(container_bin)/pytest --quiet $(CONTAINER) $(CONTAINERFLAGS)

container-disk: lib command wheel $(addprefix build/container/,debian/ready python/ready root/models/ready)
	$(container_bin)/pip install --quiet --disable-pip-version-check --no-deps --force-reinstall dist/*.whl
	cabi/tests/sdk.sh build/container
	$(CC) -O2 -Wall -Werror -pthread -I build/container/include -o build/container/worker-c $(CONTAINER)/worker.c \
		-L build/container/lib -lonnxruntime -Wl,-rpath,'$$ORIGIN/lib'
	go build -o build/container/worker-go ./$(CONTAINER)/go
	PATH="$$PATH:/usr/sbin" $(container_bin)/python $(CONTAINER)/disk.py

# The guest's kernel and shell are unpacked, and never installed.
build/container/debian/ready:
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && apt-get download -qq -o APT::Sandbox::User="$$(id -un)" busybox-static \
		"$$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image-/ { print $$2; exit }')"
	cd $(@D) && for package in *.deb; do dpkg-deb --extract "$$package" . || exit 1; done
	cd $(@D) && cp boot/vmlinuz-* kernel && cp "$$(find . -path '*bin/busybox')" busybox
	touch $@

# The modules are compiled here, since the guest would take long over that.
build/container/python/ready: $(CONTAINER)/requirements.txt testdata/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

build/container/root/models/ready: $(CONTAINER)/models.py testdata/generator/graph.py build/container/python/ready
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && PYTHONPATH="$(CURDIR)/testdata" "$(CURDIR)/$(container_bin)/python" "$(CURDIR)/$<"
	touch $@
