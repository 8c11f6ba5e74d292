#!/usr/bin/env bash
# The GPU backend: a short run on PoCL, and all of the CUDA module that can be tried without a GPU.
# Given a device, as in `gpu.sh opencl:0`, it runs every property test and case on that. On `cuda:N` it also runs
# compute-sanitizer, and times the device against PyTorch.
set -euo pipefail
cd "$(dirname "$0")/../.."

device=${1:-opencl:0}
corpus=../shared/corpus
cases=("$corpus"/{seeds,onnx})
if (($# == 0)); then
  export INFERRY_TEST_TRIALS=6
  cases=("$corpus"/seeds/{tagger,transformer_encoder,unet_segmentation})
fi

scripts/install-deps.sh test
scripts/cuda.sh
scripts/build.sh release cpu_test gpu_test cuda_test
tests=build/release/tests/bin
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export INFERRY_GPU_SOURCES=$work/kernels
mkdir "$INFERRY_GPU_SOURCES"

# The suites that are left out are about the CPU's own kernels.
properties=("$tests/cpu_test" --gtest_brief=1 '--gtest_filter=-Narrow.*:Passes.*:Quantised.*')
"$tests/gpu_test" --gtest_brief=1
INFERRY_TEST_DEVICE=$device "${properties[@]}"
if [[ -d $corpus ]]; then
  build/venv/bin/python "$corpus/../tools/check_corpus.py" --timeout=900 --flags="--device $device" "${cases[@]}"
  build/venv/bin/python tests/gpu/check_placement.py "$device" "${cases[@]}"
else
  echo "There is no $corpus: skipping the corpus."
fi
# cuDNN does not load without the driver's library, though it calls none of it to check a description.
nm --dynamic --undefined-only build/cuda/nvidia/cudnn/lib/libcudnn_engines_runtime_compiled.so.9 |
  awk '$2 ~ /^cu[A-Z]/ { print "int " $2 "(void) { return 1; }" }' | cc -shared -fPIC -x c - -o "$work/libcuda.so.1"
LD_LIBRARY_PATH=$work "$tests/cuda_test" --gtest_brief=1
scripts/lint.sh src/backends/gpu/cuda tests/gpu/cuda
[[ $device == cuda* ]] || exit 0

for tool in memcheck racecheck; do
  INFERRY_TEST_DEVICE=$device INFERRY_TEST_TRIALS=6 compute-sanitizer --tool "$tool" --error-exitcode 1 "${properties[@]}"
done
[[ -d build/gpu-bench ]] || /usr/bin/python3 -m venv build/gpu-bench
build/gpu-bench/bin/pip install --quiet --disable-pip-version-check numpy onnx torch torchvision
build/gpu-bench/bin/python bench/compare_gpu.py --device "$device"
