#!/bin/sh
# Runs the C tests, with them and the library's C under AddressSanitizer and UBSan.
# They need ORT 1.31 or newer.
set -eu
cd "$(dirname "$0")/../.."
out=$PWD/build/test-c
cc=${CC:-cc}

cabi/tests/sdk.sh "$out"
GOFLAGS="${GOFLAGS:-} -tags=sanitize" cabi/build.sh "$out/lib/libortshim.so"
ln -s libortshim.so "$out/lib/libortshim.so.1"
provider/cuda/cudatest/fake/build.sh "$out/lib/libcuda.so.1"
$cc -shared -fPIC -pthread -o "$out/lib/libnrt.so.1" provider/neuron/neurontest/fake/libnrt.c

mkdir -p "$out/package/cpu"
cp testdata/unet.onnx "$out/package/cpu"
cp cabi/tests/manifest.json "$out/package"
# A program under ortshim may be built with a newer header than we are.
newest=github.com/yalue/onnxruntime_go@v1.38.1
go mod download $newest
newest=$(go list -m -f '{{.Dir}}' $newest)

echo "the header is C99 and C++"
$cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only cabi/ortshim.h
${CXX:-c++} -std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only -x c++ cabi/ortshim.h

echo "the library exports the header's functions, its own ways in and the Python package's steps, and nothing else"
{
	sed -n 's/^[a-z].*[ *]\(ortshim_[a-z_]*\)(.*/\1/p' cabi/ortshim.h
	printf '%s\n' CreateEpFactories OrtGetApiBase RegisterCustomOps ReleaseEpFactory dlsym getenv
	grep -oh 'ortshim_binding_[a-z]*' python/ortshim/*.py | sort -u
} | sort >"$out/exports"
nm -D --defined-only "$out/lib/libortshim.so" | cut -d ' ' -f 3 | sort | diff "$out/exports" -

export ORT_DISABLE_TELEMETRY=1 LD_LIBRARY_PATH="$out/lib" UBSAN_OPTIONS=halt_on_error=1
export ORTSHIM_LIBRARY="$out/lib/libonnxruntime.so" SHIM="$out/lib/libortshim.so" ORTSHIM_LIMIT=none
export EARLY="$out/lib/libearly.so" OLD="$out/lib/libold.so" PACKAGE="$out/package"
export ASAN_OPTIONS=intercept_tls_get_addr=0 # or the leak checker misjudges glibc's thread-local storage, and crashes
compile() {
	$cc -g -Wall -Werror -pthread -fsanitize=address,undefined -I cabi -I "$newest" -L "$out/lib" -Wl,--no-as-needed "$@"
}
compile -shared -fPIC -o "$EARLY" cabi/tests/early.c -lortshim
compile -shared -fPIC -o "$OLD" cabi/tests/old.c
for name in api session process bypath retry; do
	case $name in
	bypath | retry) libraries="-ldl -lstdc++" ;; # the sanitiser must see the C++ runtime from the start
	*) libraries="-lonnxruntime -lortshim" ;;
	esac
	# shellcheck disable=SC2086
	compile -o "$out/$name" "cabi/tests/${name}_test.c" $libraries
	"$out/$name"
done
echo ok
