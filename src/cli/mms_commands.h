#pragma once

// The commands of MXNet Model Server, which are links to `inferry`. Each returns its exit status, or throws.
namespace inferry::cli {

// 0.x, unless it is given a flag that only 1.x has.
int mxnet_model_server(int argc, char** argv);
int multi_model_server(int argc, char** argv);
int mxnet_model_export(int argc, char** argv);

}  // namespace inferry::cli
