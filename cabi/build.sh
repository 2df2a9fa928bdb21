#!/bin/sh
# Builds libortshim.so at the path given. entry.c and restart.c explain the linker's flags.
# GOFLAGS, CC and CGO_CFLAGS apply as usual.
set -eu
out=$(realpath -m "$1")
cd "$(dirname "$0")"
scripts=$(cat exports.map lazy.ld | cksum | tr ' ' -) # so that Go links again when they change
go build -buildmode=c-shared -trimpath -buildvcs=false -o "$out" -ldflags "-w -X main.scripts=$scripts -extldflags '-fuse-ld=bfd \
	\"-L$PWD\" -Wl,-soname,libortshim.so.1 -Wl,--version-script=exports.map -Wl,-T,lazy.ld \
	-Wl,--wrap=sigaction,--wrap=crosscall2,--wrap=_cgo_wait_runtime_init_done,--wrap=pthread_key_create'" .
rm -f "${out%.so}.h" # cgo's header is not the API
