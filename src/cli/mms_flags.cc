#include "cli/mms_flags.h"

#include <getopt.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"

namespace inferry::cli {

MmsFlags::MmsFlags(int argc, char** argv, const std::vector<Flag>& flags) {
  constexpr int kWord = 1;
  constexpr int kFirstFlag = 256;
  std::vector<option> options{{"help", no_argument, nullptr, 'h'}};
  for (int code = kFirstFlag; const Flag& flag : flags) {
    options.push_back({flag.name, flag.takes == Takes::nothing ? no_argument : required_argument, nullptr, code++});
  }
  options.push_back({});
  const auto list = std::ranges::find(flags, Takes::list, &Flag::takes);

  for (int code = 0, at = 1; (code = getopt_long(argc, argv, "-:h", options.data(), nullptr)) != -1; at = optind) {
    if (code == 'h') {
      values_["help"];
    } else if (code >= kFirstFlag) {
      values_[flags[static_cast<size_t>(code - kFirstFlag)].name].emplace_back(optarg != nullptr ? optarg : "");
    } else if (code == kWord && list != flags.end() && has(list->name)) {
      values_[list->name].emplace_back(optarg);
    } else {
      throw invalid("'{}' {}", argv[at], code == ':' ? "needs a value" : "was not expected").with_remedy("See --help.");
    }
  }
  if (optind < argc) throw invalid("'{}' was not expected", argv[optind]).with_remedy("See --help.");
}

const char* MmsFlags::first_of(std::initializer_list<const char*> names) const {
  const auto* const given = std::ranges::find_if(names, [&](const char* name) { return has(name); });
  return given == names.end() ? nullptr : *given;
}

std::string MmsFlags::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? values_.at(name).back() : fallback;
}

int MmsFlags::number(const std::string& name, int fallback, int least, int most) const {
  if (!has(name)) return fallback;
  const std::string_view digits = values_.at(name).back();
  const std::optional<int> value = to_number<int>(digits);
  if (!value || value < least || value > most) {
    throw invalid("--{} must be a whole number from {} to {}, not '{}'", name, least, most, digits);
  }
  return *value;
}

std::vector<std::string> MmsFlags::list(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

}  // namespace inferry::cli
