# shellcheck shell=bash disable=SC2034
# Debian 12's packages of the libraries that inferry is built on, for the host or for a board.
header_libraries=(libprotozero-dev libkissfft-dev libboost1.81-dev libfast-float-dev libcli11-dev)
libraries=(
  "${header_libraries[@]}" libfmt-dev libxxhash-dev libhwy-dev libre2-dev libutf8proc-dev libsnappy-dev libisal-dev
  libfarmhash-dev libjpeg-dev libpng-dev libyaml-cpp-dev libhdf5-dev libsimdjson-dev libspdlog-dev libzip-dev
  libpugixml-dev libwebp-dev zlib1g-dev libssl-dev prometheus-cpp-dev
)
opencl_libraries=(ocl-icd-opencl-dev libclblast-dev)
test_libraries=(libgtest-dev libgmock-dev)
