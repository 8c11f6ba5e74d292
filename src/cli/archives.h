#pragma once

#include "cli/commands.h"
#include "transport/http.h"

// The archives of MXNet Model Server, as arguments of inferry's own commands.
namespace inferry::cli {

// If the call's model is an archive, the same call of the model inside.
CallArguments unpacked(CallArguments call);

bool has_handler(const ModelArguments& model);

// As run_items, through the archive's handler.
void run_handler(const CallArguments& call, const ItemArguments& items);

using ArchiveRoutes = std::function<bool(transport::HttpRequest&, const transport::Respond&)>;

// Starts the handlers of the archives among the models, and returns their routes, if there are any. The models inside
// stay in `options`, for requests of tensors.
ArchiveRoutes load_archives(const ServeArguments& arguments, serving::ServerOptions& options);

}  // namespace inferry::cli
