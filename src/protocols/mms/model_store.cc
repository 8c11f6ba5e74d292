#include "protocols/mms/model_store.h"

#include <algorithm>

#include "base/errors.h"
#include "base/machine.h"
#include "protocols/mms/replies.h"
#include "serving/archive/download.h"
#include "serving/log.h"

namespace inferry::protocols::mms {
namespace {

namespace fs = std::filesystem;
using serving::Archive;

// After this the ports open, so that one slow handler does not hold up the other models.
constexpr std::chrono::seconds kLongestStart{30};

Refusal missing(const std::string& message) { return {404, "ModelNotFoundException", message}; }
Refusal invalid_model(const std::string& message) { return {400, "InvalidModelException", message}; }

bool is_packed(const fs::path& file) { return file.extension() == ".mar" || file.extension() == ".model"; }

// For an archive whose manifest has none.
std::string name_from(const fs::path& location) {
  const fs::path whole = location.has_filename() ? location : location.parent_path();
  std::string name = is_packed(whole) ? whole.stem() : whole.filename();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

// Otherwise a request could run any module that Python has, or any file of this machine.
void require_own_handler(const Archive& archive, const std::string& handler) {
  std::string file = handler.substr(0, handler.find(':'));
  if (!file.ends_with(".py")) file += ".py";
  std::error_code ignored;
  if (file.starts_with('/') || file.find("..") != std::string::npos || handler.find('\0') != std::string::npos ||
      !fs::is_regular_file(archive.folder() / file, ignored)) {
    throw invalid_model(
        fmt::format("A request may only name a handler that is in the archive, and '{}' is not.", file));
  }
}

}  // namespace

Archive ModelStore::open(const Registration& registration) const {
  const std::string& url = registration.url;
  if (serving::is_url(url)) {
    if (!registration.from_operator && !serving::is_allowed_url(url, options_.allowed_urls)) {
      throw Refusal(400, "DownloadModelException", fmt::format("{} is not in the server's allowed_urls.", url));
    }
    try {
      return serving::download_archive(url, registration.from_operator);
    } catch (const Error& error) {
      if (error.status() != Status::unavailable) throw;
      throw Refusal(400, "DownloadModelException",
                    fmt::format("Failed to download model from: {}: {}", url, error.what()));
    }
  }
  std::error_code ignored;
  const fs::path stored = options_.folder / fs::path(url).relative_path();
  if (registration.from_operator && (options_.folder.empty() || !fs::exists(stored, ignored)) &&
      fs::exists(url, ignored)) {
    return Archive(url);
  }
  if (url.find("..") != std::string::npos) throw missing("Relative path is not allowed in url: " + url);
  if (options_.folder.empty()) throw missing("Model store has not been configured.");
  if (url.find('\0') != std::string::npos || !fs::exists(stored, ignored)) {
    throw missing("Model not found in model store: " + url);
  }
  return Archive(stored);
}

ModelPointer ModelStore::add(const Registration& registration) {
  serving::ServiceOptions service = options_.service;
  try {
    const Archive archive = open(registration);
    service.name = registration.name.empty() ? archive.manifest().name : registration.name;
    if (service.name.empty() && registration.from_operator) service.name = name_from(registration.url);
    if (service.name.empty()) throw invalid_model("Model name is not defined.");
    if (models_.find(service.name)) throw Error(Status::already_exists, "the name is taken");

    service.handler = registration.handler;
    if (!service.handler.empty() && service.handler != options_.default_handler)
      require_own_handler(archive, service.handler);
    if (service.handler.empty() && archive.manifest().handler.empty()) service.handler = options_.default_handler;
    service.allow_python =
        registration.from_operator || !serving::is_url(registration.url) || options_.allow_fetched_python;
    service.pool = registration.pool;

    auto model = std::make_shared<RegisteredModel>(archive, service);
    model->url = registration.url;
    if (!registration.runtime.empty()) model->manifest.runtime = registration.runtime;
    model->at_startup = registration.from_operator;
    models_.add(model);
    return model;
  } catch (const Error& error) {
    if (error.status() != Status::already_exists) throw invalid_model(error.what());
    throw Refusal(409, "ConflictStatusException", fmt::format("Model {} is already registered.", service.name));
  }
}

std::vector<Registration> ModelStore::everything() const {
  if (options_.folder.empty()) throw invalid("ALL needs a model store").with_remedy("Add --model-store FOLDER.");
  std::vector<Registration> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && (entry.is_directory() || is_packed(name))) found.push_back({.url = name});
  }
  std::ranges::sort(found, {}, &Registration::url);
  return found;
}

void ModelStore::load_at_startup(const std::vector<std::string>& arguments) {
  std::vector<Registration> wanted;
  for (const std::string& argument : arguments) {
    const size_t equals = serving::is_url(argument) ? std::string::npos : argument.find('=');
    if (transport::same_token(argument, "ALL")) {
      std::ranges::move(everything(), std::back_inserter(wanted));
    } else if (equals == std::string::npos) {
      wanted.push_back({.url = argument});
    } else {
      wanted.push_back({.url = argument.substr(equals + 1), .name = argument.substr(0, equals)});
    }
  }
  const int workers = options_.default_workers.value_or(std::min(usable_cores(), serving::WorkerPool::kMostWorkers));
  for (Registration& registration : wanted) {
    registration.pool = options_.service.pool;
    registration.from_operator = true;
    try {
      const ModelPointer model = add(registration);
      model->most_workers = workers;
      model->service.pool().resize(workers);
    } catch (const std::exception& problem) {
      serving::log(serving::LogLevel::error,
                   fmt::format("Failed to load model: {}: {}", registration.url, problem.what()));
    }
  }
  // A worker that cannot start has logged why, and goes on trying.
  const serving::Deadline give_up = std::chrono::steady_clock::now() + kLongestStart;
  for (const ModelPointer& model : models_.all()) model->service.pool().settle(give_up);
}

}  // namespace inferry::protocols::mms
