#pragma once

#include "cli/commands.h"
#include "protocols/mms/registry.h"

// The archives of MXNet Model Server, as arguments of inferry's own commands.
namespace inferry::cli {

// If the call's model is an archive, the same call of the model inside.
CallArguments unpacked(CallArguments call);

bool has_handler(const ModelArguments& model);

// As run_items, through the archive's handler.
void run_handler(const CallArguments& call, const ItemArguments& items);

// Starts the handlers of the archives among the models, and returns them, or null if there are none. The models inside
// stay in `options`, for requests of tensors.
std::shared_ptr<protocols::mms::Registry> load_archives(const ServeArguments& arguments,
                                                        serving::ServerOptions& options);

}  // namespace inferry::cli
