#include "base/setting.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>
#include <utility>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"

namespace inferry {
namespace {

// YAML's aliases let a small file describe a tree that is huge, or has no end.
constexpr int kDeepestNesting = 16;
constexpr size_t kMostTreeBytes = size_t{64} << 20;

Error too_deep() { return invalid("the settings are too deeply nested: the limit is {} levels", kDeepestNesting); }
Error too_large() { return invalid("the settings take more than {} MiB once read", kMostTreeBytes >> 20); }

// Refuses a text that is past the limits before yaml-cpp makes its tree, which takes many times the memory of ours.
class SizeCheck final : public YAML::EventHandler {
 public:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark /*mark*/, YAML::anchor_t /*anchor*/) override { count(); }
  void OnAlias(Mark /*mark*/, YAML::anchor_t /*anchor*/) override { count(); }
  void OnScalar(Mark /*mark*/, Text /*tag*/, YAML::anchor_t /*anchor*/, Text /*value*/) override { count(); }
  void OnSequenceStart(Mark /*mark*/, Text /*tag*/, YAML::anchor_t /*anchor*/, Style /*style*/) override { enter(); }
  void OnMapStart(Mark /*mark*/, Text /*tag*/, YAML::anchor_t /*anchor*/, Style /*style*/) override { enter(); }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  // A key and its value are two nodes, and one Setting.
  void count() {
    if (++nodes_ > 2 * kMostTreeBytes / sizeof(Setting)) throw too_large();
  }
  void enter() {
    count();
    if (depth_++ > kDeepestNesting) throw too_deep();
  }

  size_t nodes_ = 0;
  int depth_ = 0;
};

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j < costs.size(); ++j) {
      const size_t cost = std::min({costs[j] + 1, costs[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(costs[j], cost);
    }
  }
  return costs.back();
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& valid) {
  if (valid.empty()) return "Remove it.";
  if (valid.size() == 1) return fmt::format("Did you mean '{}'?", valid.front());
  const std::string lower = lower_case(word);
  const std::string_view nearest =
      std::ranges::min(valid, {}, [&](std::string_view name) { return edit_distance(lower, lower_case(name)); });
  return fmt::format("Did you mean '{}'? The choices are {}.", nearest, quoted_names(valid, std::identity()));
}

// NaN unless the whole text is a number.
double parse_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  return to_number<double>(text).value_or(std::nan(""));
}

}  // namespace

// Copies yaml-cpp's tree, so that no other file needs its headers.
class SettingReader {
 public:
  void fill(Setting& setting, const YAML::Node& node, int depth) {
    bytes_ += sizeof(Setting) + setting.key_.size() + node.Scalar().size();
    if (depth > kDeepestNesting) throw setting.blame(too_deep());
    if (bytes_ > kMostTreeBytes) throw setting.blame(too_large());
    if (node.IsScalar()) {
      setting.kind_ = Setting::Kind::scalar;
      setting.text_ = node.Scalar();
    } else if (node.IsSequence()) {
      setting.kind_ = Setting::Kind::list;
      for (const YAML::Node& item : node) fill(add_child(setting, setting.key_, item), item, depth + 1);
    } else if (node.IsMap()) {
      setting.kind_ = Setting::Kind::mapping;
      std::set<std::string> keys;
      for (const auto& entry : node) {
        Setting& child = add_child(setting, entry.first.Scalar(), entry.first);
        if (!keys.insert(child.key_).second) {
          throw child.blame(invalid("'{}' is given twice", child.key_).with_remedy("Keep one."));
        }
        fill(child, entry.second, depth + 1);
      }
    }
  }

 private:
  static Setting& add_child(Setting& parent, const std::string& key, const YAML::Node& place) {
    Setting& child = parent.children_.emplace_back();
    child.file_ = parent.file_;
    child.line_ = place.Mark().line + 1;
    child.key_ = key;
    return child;
  }

  size_t bytes_ = 0;
};

Setting Setting::read(const std::filesystem::path& file) { return parse(read_file(file), file); }

Setting Setting::parse(std::string text, const std::filesystem::path& file) {
  Setting root;
  root.file_ = std::make_shared<const std::filesystem::path>(file);
  root.key_ = file.filename().string();
  // YAML lets lines end in a bare carriage return, but yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  try {
    std::istringstream stream(text);
    SizeCheck check;
    YAML::Parser(stream).HandleNextDocument(check);
    SettingReader().fill(root, YAML::Load(text), 0);
  } catch (const Error& error) {
    throw error.about(file.string());
  } catch (const YAML::Exception& problem) {
    root.line_ = problem.mark.line + 1;
    throw root.blame(invalid("this is not valid YAML ({})", problem.msg)
                         .with_remedy("Check the brackets and quotes, and indent with spaces."));
  }
  return root;
}

Error Setting::blame(const Error& error) const {
  return error.about(fmt::format("{}, line {}", file_->string(), line_));
}

const std::string& Setting::text() const {
  if (kind_ == Kind::empty) {
    throw blame(invalid("'{}' lacks a value", key_).with_remedy("Give one, in quotes if it is the word null."));
  }
  if (kind_ != Kind::scalar) throw blame(invalid("'{}' needs a plain value here, not a list or a mapping", key_));
  return text_;
}

bool Setting::flag() const { return choice({"false", "true"}) == 1; }

double Setting::number() const {
  const std::string_view whole = text();
  const size_t slash = whole.find('/');
  const double divisor = slash == std::string_view::npos ? 1 : parse_number(whole.substr(slash + 1));
  const double value = parse_number(whole.substr(0, slash)) / divisor;
  if (!std::isfinite(value)) throw blame(invalid("'{}' needs a number, not '{}'", key_, whole));
  return value;
}

int64_t Setting::integer(int64_t least, int64_t most) const {
  const double value = parse_number(text());
  if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most)) {
    throw blame(invalid("'{}' needs a whole number from {} to {}, not '{}'", key_, least, most, text_));
  }
  return static_cast<int64_t>(value);
}

size_t Setting::choice(const std::vector<std::string_view>& names) const {
  return position_of(lower_case(text()), names);
}

size_t Setting::exact_choice(const std::vector<std::string_view>& names) const { return position_of(text(), names); }

size_t Setting::position_of(std::string_view word, const std::vector<std::string_view>& names) const {
  const auto name = std::ranges::find(names, word);
  if (name == names.end()) throw blame(invalid("'{}' cannot be '{}'", key_, text_).with_remedy(suggest(text_, names)));
  return static_cast<size_t>(name - names.begin());
}

std::span<const Setting> Setting::items() const { return is_list() ? std::span(children_) : std::span(this, 1); }

std::span<const Setting> Setting::entries() const {
  if (kind_ != Kind::mapping && kind_ != Kind::empty) {
    throw blame(invalid("'{}' needs keys with values", key_).with_remedy("Write each as `key: value`, with a space."));
  }
  return children_;
}

const Setting* Setting::find(std::string_view key) const {
  const auto all = entries();
  const auto entry = std::ranges::find(all, key, &Setting::key_);
  return entry == all.end() ? nullptr : &*entry;
}

const Setting& Setting::require(std::string_view key) const {
  if (const Setting* entry = find(key)) return *entry;
  throw blame(invalid("'{}' lacks the key '{}'", key_, key).with_remedy("Add it."));
}

bool Setting::flag_or(std::string_view key, bool fallback) const {
  const Setting* const entry = find(key);
  return entry != nullptr ? entry->flag() : fallback;
}

void Setting::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const Setting& entry : entries()) {
    if (std::ranges::find(keys, entry.key_) == keys.end()) {
      throw entry.blame(invalid("'{}' is not a key of '{}'", entry.key_, key_).with_remedy(suggest(entry.key_, keys)));
    }
  }
}

}  // namespace inferry
