#!/bin/sh
# Runs the checks that need a GPU, from the folder that build.sh fills. It goes on
# after a part fails, and then fails itself.
set -u
usage='usage: check.sh [--fake] [provider] [ort] [speed] [models]
  provider  the conformance suite and stream order     needs the driver
  ort       ORT on the GPU, through the stand-in       needs the driver
  speed     allocation, copies and peak memory         needs the driver and PyTorch
  models    the CUDA provider against stock            needs ORTSHIM_LIBRARY to name the GPU build
  --fake    rehearse on the fake driver'
here=$(cd "$(dirname "$0")" && pwd)
export ORT_DISABLE_TELEMETRY=1 ORTSHIM_TEST_GPU=1

rehearse=
if [ "${1-}" = --fake ]; then
	shift
	rehearse='-rehearse -python='
	export LD_PRELOAD="$here/fake-libcuda.so"
fi
[ $# -gt 0 ] || set -- provider ort speed models

failed=
for part; do
	echo "== $part"
	# shellcheck disable=SC2086 # $rehearse is a list of words
	case $part in
	provider) "$here/provider.test" -test.run '^TestGPU' ;;
	ort) (cd "$here" && ORTSHIM_LIBRARY=$here/libonnxruntime.so ./ort.test -test.run '^TestGPU') ;;
	speed) "$here/bench" $rehearse alloc copy trace ;;
	models) ORTSHIM_LIBRARY=${ORTSHIM_LIBRARY:-$here/libonnxruntime.so} "$here/bench" $rehearse -models "$here/testdata" models ;;
	*) echo "$usage" >&2 && exit 2 ;;
	esac || failed="$failed $part"
done
[ -z "$failed" ] || { echo "failed:$failed" >&2 && exit 1; }
