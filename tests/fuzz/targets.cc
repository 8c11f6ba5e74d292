#include "fuzz/targets.h"

#include <cstdlib>
#include <map>
#include <stdexcept>

#include "inferry/error.h"
#include "media/image.h"
#include "media/text/regex.h"
#include "serving/archive/python_lists.h"
#include "serving/log.h"
#include "transport/form.h"

namespace inferry::fuzz {
namespace {

void decode_picture(const Parts& parts) { media::decode_picture(parts[0].content); }

void parse_form(const Parts& parts) {
  transport::parse_form({.headers = {{"Content-Type", parts.back().content}}, .body = parts[0].content});
}

void parse_list(const Parts& parts) { serving::print_python_list(serving::parse_python_list(parts[0].content)); }

// The parts are a pattern, its replacement and a text.
void replace_matches(const Parts& parts) {
  if (parts.size() == 3) media::regex_replacement(parts[0].content, parts[1].content)(media::Text(parts[2].content));
}

}  // namespace

Target chosen_target() {
  const std::map<std::string_view, Target> targets = {
      {"onnx", run_model},        {"tensorflow", run_model},
      {"keras", run_model},       {"mxnet", run_model},
      {"openvino", run_model},    {"checkpoint", read_checkpoint},
      {"archive", read_archive},  {"properties", read_properties},
      {"npy", read_array},        {"http", send_http},
      {"json", post_body},        {"grpc", call_grpc},
      {"multipart", parse_form},  {"python_list", parse_list},
      {"pipeline", run_pipeline}, {"picture", decode_picture},
      {"regex", replace_matches}, {"npz", read_arrays},
  };
  // Low, so that an input which asks for much memory is quickly refused.
  setenv("INFERRY_MEMORY_LIMIT_MB", "64", 1);
  serving::configure_log({.level = serving::LogLevel::error});
  const char* const name = std::getenv("INFERRY_FUZZ_TARGET");
  if (name == nullptr || !targets.contains(name)) throw std::invalid_argument("INFERRY_FUZZ_TARGET names no target");
  return targets.at(name);
}

std::string attempt(Target target, std::string_view input) try {
  target(split_parts(input));
  return "accepted";
} catch (const Error& error) {
  if (error.status() == Status::internal) throw;
  return std::string("refused: ") + error.what();
}

}  // namespace inferry::fuzz
