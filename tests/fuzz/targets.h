#pragma once

#include <string>
#include <string_view>

#include "fuzz/parts.h"

namespace inferry::fuzz {

// A target returns if it accepts its input, and throws an Error if it refuses it. Anything else is a fault.
using Target = void (*)(const Parts&);

// The one that INFERRY_FUZZ_TARGET names.
Target chosen_target();

// "accepted", or "refused: " and the reason.
std::string attempt(Target target, std::string_view input);

// The parts are files, of which the first is opened.
void run_model(const Parts& parts);
void run_pipeline(const Parts& parts);
void read_checkpoint(const Parts& parts);
void read_archive(const Parts& parts);
void read_array(const Parts& parts);
void read_arrays(const Parts& parts);
void read_properties(const Parts& parts);

// These reach a server of the models in the folder that INFERRY_FUZZ_MODELS names, with no socket in between.
// The part is a whole request.
void send_http(const Parts& parts);
// The part's name is the path, and its content the body or the message.
void post_body(const Parts& parts);
void call_grpc(const Parts& parts);

}  // namespace inferry::fuzz
