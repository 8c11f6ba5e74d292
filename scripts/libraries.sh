# shellcheck shell=bash disable=SC2034
# Debian 12's packages of the libraries that inferry is built on, for the host or for a board.
libraries=(
  libfmt-dev libxxhash-dev libhwy-dev libprotozero-dev libkissfft-dev libre2-dev libutf8proc-dev libsnappy-dev libisal-dev
  libfarmhash-dev libjpeg-dev libpng-dev libyaml-cpp-dev libhdf5-dev
  libboost1.81-dev libsimdjson-dev libfast-float-dev libspdlog-dev libcli11-dev libzip-dev
  libpugixml-dev libwebp-dev zlib1g-dev libssl-dev prometheus-cpp-dev
)
opencl_libraries=(ocl-icd-opencl-dev libclblast-dev)
test_libraries=(libgtest-dev libgmock-dev)
