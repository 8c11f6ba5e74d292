#include "serving/archive/stock.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLargestSource = 64 << 10;

struct KnownFile {
  std::string_view name;
  std::string_view checksum;  // SHA-256, with carriage returns left out.
};

// The files of 0.x, under the names that they had there. An archive may give them any.
constexpr std::array<KnownFile, 7> kServices{{
    {"mxnet_model_service.py", "4ad63eb8b13b884aed034b5d79035791884faefd960405b4933f99a5514bd097"},   // 0.1.5
    {"mxnet_model_service.py", "a5f093c0227ab5fd3834f3c636e08ab061fd4da975057d5e8f1921025dc460e1"},   // 0.2
    {"mxnet_model_service.py", "b26a33cfa8cf87100fb2280fe16d2b708e7790b49cba67abd5701cd6f3a2f3cd"},   // 0.3
    {"mxnet_model_service.py", "ffb17aa8a7ce8d086885bb1da02b0a8c9280dcb66e981b05be42429ede8124e6"},   // 0.4
    {"mxnet_vision_service.py", "8206586a86873d5c3e59c045b2415b73750274eb94eff12b639dd5fe8f6b7961"},  // 0.1.5
    {"mxnet_vision_service.py", "08b6c6ae999e8891252acd45bfa52193d985ff35b89afa4314275c6e22c0595a"},  // 0.4
    {"ssd_service.py", "d2b5a7344cac12ee97396d71c1c8c2ed392be874a15f2c0159aa644d3ff8caaf"},
}};

// The template of 1.x, whose files import one another by these names.
constexpr std::array<KnownFile, 8> kTemplate{{
    {"mxnet_vision_service.py", "e58759de719ee11cab15e4ec35a12026ff4c32029267eed84e917737b088acd4"},
    {"mxnet_model_service.py", "b8cd01e373b83d79196b64a69cc3b46bc5176ff270adec88d836f290b54bbd11"},
    {"model_handler.py", "b4c3d94c390853fbcd19634dd8e1a6f2ecaf5c32c9496b66663d08341e8cae08"},  // 1.0.0
    {"model_handler.py", "a7384973cdc551346304e541f75867db54b1ba322ebffd1a0352e9cc316c09a1"},
    {"model_handler.py", "781c8a97579974d080e0a28cf94cd7fff8c6044d2381804a130df2725de8c16d"},  // 1.0.2
    {"mxnet_utils/__init__.py", "32df074450d246573a7833627b25cdd16e8a372b65ae73bab476e4220e504138"},
    {"mxnet_utils/image.py", "36da1b53ce5f544d098f4552d684b951a4964063faaf52aacab7661eaf4845b8"},
    {"mxnet_utils/ndarray.py", "077dce7f2fa41f33d420772daed3d42aad60885fcaa6b8c58005955188b5cb89"},
}};
constexpr std::string_view kSsdHandler = "b13aef2a5731903043e0e694654c3578037825fbd8f37c9a3db2588ab419d158";

std::string checksum_of_text(std::string text) {
  std::erase(text, '\r');
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string checksum_of_file(const fs::path& file) {
  std::error_code problem;
  return fs::file_size(file, problem) > kLargestSource || problem ? "" : checksum_of_text(read_file(file));
}

std::optional<StockService> recognize_service(const std::string& checksum) {
  const auto* const known = std::ranges::find(kServices, checksum, &KnownFile::checksum);
  const std::string_view name = known == kServices.end() ? "" : known->name;
  if (name == "mxnet_model_service.py" || checksum == checksum_of_text(stock_source(false))) return StockService::lists;
  if (name == "mxnet_vision_service.py" || checksum == checksum_of_text(stock_source(true))) {
    return StockService::classify;
  }
  return name == "ssd_service.py" ? std::optional(StockService::detect) : std::nullopt;
}

bool has_template(const fs::path& folder) {
  return std::ranges::all_of(kTemplate, [&](const KnownFile& wanted) {
    const std::string checksum = checksum_of_file(folder / wanted.name);
    return std::ranges::any_of(
        kTemplate, [&](const KnownFile& known) { return known.name == wanted.name && known.checksum == checksum; });
  });
}

}  // namespace

std::optional<StockService> recognize_stock(const Archive& archive, const std::string& handler, Generation generation) {
  std::string file = handler;
  if (generation == Generation::one && file.ends_with(":handle")) file.erase(file.rfind(':'));
  if (!file.ends_with(".py")) file += ".py";
  const std::string checksum = checksum_of_file(archive.folder() / file);
  if (generation == Generation::zero) return recognize_service(checksum);
  if (fs::path(file).has_parent_path() || !has_template(archive.folder())) return std::nullopt;
  if (checksum == kTemplate.front().checksum) return StockService::classify;
  return checksum == kSsdHandler ? std::optional(StockService::detect) : std::nullopt;
}

std::string stock_source(bool takes_pictures) {
  return fmt::format("from mms.model_service.{0} import {1}\n\n\nclass Service({1}):\n    pass\n",
                     takes_pictures ? "mxnet_vision_service" : "mxnet_model_service",
                     takes_pictures ? "MXNetVisionService" : "MXNetBaseService");
}

}  // namespace inferry::serving
