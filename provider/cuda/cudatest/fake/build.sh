#!/bin/sh
# Builds the fake driver at the path given.
set -eu
here=$(dirname "$0")
exec "${CC:-cc}" -shared -fPIC -pthread -O2 -Wall -Werror -fvisibility=hidden -Wl,-Bsymbolic -Wl,-soname,libcuda.so.1 \
	-I "$here/../../internal/driver" -o "$1" "$here"/*.c
