#!/bin/sh
# Lays ORT out in a folder as its releases are, with include/ and lib/, for C
# programs to build against. It takes $ORTSHIM_LIBRARY, or else installs one.
set -eu
sdk=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
library=${ORTSHIM_LIBRARY:-$(go run ./cmd/ortshim install --keep-default | tail -n 1)}
rm -rf "$sdk/lib" "$sdk/include"
mkdir -p "$sdk/lib"
ln -s "$(go list -f '{{.Dir}}' github.com/yalue/onnxruntime_go)" "$sdk/include"
ln -s "$library" "$sdk/lib/libonnxruntime.so"
ln -s "$library" "$sdk/lib/libonnxruntime.so.1"
ln -s "$(dirname "$library")/libonnxruntime_providers_shared.so" "$sdk/lib/"
