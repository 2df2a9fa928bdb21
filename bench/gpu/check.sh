#!/bin/sh
# Runs the checks that need a GPU, from the folder that build.sh fills. It goes on
# after a part fails, and then fails itself.
set -u
usage='usage: check.sh [--fake] [PART...]
  provider  the conformance suite and stream order  needs the driver
  ort       ORT on the GPU, on the fake provider    needs the driver
  speed     allocation, copies and peak memory      needs the driver and PyTorch
  cuda      ORT on the GPU, through its provider    needs ORTSHIM_LIBRARY to name the GPU build
  models    that provider against stock             needs the same
  --fake    rehearse on the fake driver'
here=$(cd "$(dirname "$0")" && pwd)
export ORT_DISABLE_TELEMETRY=1 ORTSHIM_TEST_GPU=1

rehearse=
if [ "${1-}" = --fake ]; then
	shift
	[ $# -gt 0 ] || set -- provider ort speed models
	rehearse='-rehearse -python='
	export LD_PRELOAD="$here/fake-libcuda.so" ORTSHIM_LIBRARY="$here/libonnxruntime.so"
elif [ $# = 0 ] && [ -n "${ORTSHIM_LIBRARY-}" ]; then
	set -- provider ort speed cuda models
elif [ $# = 0 ]; then
	echo 'NOT RUN: cuda and models, which need ORTSHIM_LIBRARY to name the GPU build'
	set -- provider ort speed
fi
for part; do
	case $part in
	provider | ort | speed) ;;
	cuda | models) ORTSHIM_LIBRARY=$(realpath "${ORTSHIM_LIBRARY:?$part needs the GPU build}") || exit 2 ;;
	*) echo "$usage" >&2 && exit 2 ;;
	esac
done

# A test that hangs says where, and leaves time for the other parts.
tests() { "./$1.test" -test.timeout 2m -test.run "^$2"; }

cd "$here" || exit
failed=
for part; do
	echo "== $part"
	# shellcheck disable=SC2086 # $rehearse is a list of words
	case $part in
	provider) tests provider TestGPU ;;
	ort) (export ORTSHIM_LIBRARY="$here/libonnxruntime.so" && tests ort TestGPU) ;;
	speed) ./bench $rehearse alloc copy trace ;;
	cuda) tests ort TestProvider ;;
	models) ./bench $rehearse models ;;
	esac || failed="$failed $part"
done
[ -z "$failed" ] || { echo "failed:$failed" >&2 && exit 1; }
