#include "serving/archive/service.h"

#include <cstdlib>

#include "base/errors.h"
#include "base/machine.h"
#include "serving/archive/native_worker.h"
#include "serving/log.h"
#include "serving/python/python_worker.h"

namespace inferry::serving {
namespace {

constexpr std::chrono::duration<double> kLeastLoadTimeout{120};

// As a handler is told it.
std::optional<int> gpu_of(const std::string& device) {
  if (!device.starts_with("gpu")) return std::nullopt;
  return device.size() > 4 ? std::atoi(&device[4]) : 0;
}

}  // namespace

Service::Service(const Archive& archive, const ServiceOptions& options)
    : models_(std::make_shared<ModelCache>(options.compile)), wrapped_(options.dialect == Generation::zero) {
  std::string handler = options.service_file.empty() ? options.handler : options.service_file;
  if (handler.empty()) handler = archive.manifest().handler;
  MakeWorker make_worker = handler.empty() ? use_pipeline(archive) : use_handler(archive, options, handler);
  PoolOptions pool = options.pool;
  if (!runs_python()) pool.batch_size = 1;
  pool_.emplace(options.name, pool, std::move(make_worker));
}

MakeWorker Service::use_pipeline(const Archive& archive) {
  std::optional<Pipeline> pipeline;
  if (const auto file = Pipeline::find_file(archive.folder())) {
    model_ = models_->get(archive.model_files());
    pipeline = Pipeline::read(*file, model_->compiled);
  }
  if (!pipeline) {
    throw invalid("it has neither a handler nor a pipeline")
        .with_remedy("Name a handler in its manifest, or add an inferry.yaml.");
  }
  for (const std::string& name : pipeline->input_names()) {
    const bool is_text = pipeline->item_kind(name) == ItemKind::text;
    inputs_.push_back({name, is_text ? ServiceInput::Kind::text : ServiceInput::Kind::picture});
  }
  description_ = "the pipeline of its inferry.yaml";
  return pipeline_workers(std::move(*pipeline));
}

MakeWorker Service::use_handler(const Archive& archive, const ServiceOptions& options, const std::string& handler) {
  const Generation generation = archive.manifest().generation;
  if (!options.service_file.empty() && generation != Generation::zero) {
    throw invalid("--service is for .model archives, and this has no MANIFEST.json of that kind")
        .with_remedy("Pack it with mxnet-model-export.");
  }
  wrapped_ = options.dialect.value_or(generation) == Generation::zero;
  if (generation == Generation::zero) declare(archive.declared_inputs());
  if (Pipeline::find_file(archive.folder())) {
    log(LogLevel::warning, "The handler runs in place of any pipeline in inferry.yaml", {{"model", options.name}});
  }

  if (const std::optional<StockService> stock = recognize_stock(archive, handler, generation)) {
    model_ = models_->get(archive.model_files());
    StockRunner runner(*stock, archive, model_->compiled, wrapped_);
    declare(runner.inputs());
    description_ = fmt::format("the stock service '{}', without Python", handler);
    return stock_workers(*stock, std::move(runner), {generation, wrapped_, options.explains_errors}, options.name);
  }

  if (!options.allow_python) {
    throw Error(Status::permission_denied, fmt::format("its handler '{}' is Python code", handler))
        .with_remedy("If you trust it to run as you, add --allow-python.");
  }
  archive_ = archive;
  description_ = fmt::format("the Python handler '{}'", handler);
  return python_workers({.model_name = options.name,
                         .archive = archive,
                         .handler = handler,
                         .generation = generation,
                         .wrapped = wrapped_,
                         .gpu = gpu_of(options.compile.device),
                         .batch_size = options.pool.batch_size,
                         .decode_inputs = options.decode_inputs,
                         .hidden_variables = options.hidden_variables,
                         .load_timeout = std::max(options.pool.timeout, kLeastLoadTimeout)},
                        models_);
}

void Service::declare(const std::vector<DeclaredInput>& inputs) {
  inputs_.clear();
  for (const DeclaredInput& input : inputs) {
    inputs_.push_back({input.name, input.is_picture ? ServiceInput::Kind::picture : ServiceInput::Kind::list});
  }
}

void Service::start(int python_workers) {
  pool_->resize(runs_python() ? python_workers : usable_cores());
  if (std::optional<Error> failure = pool_->settle()) throw std::move(*failure);
}

CachedModel Service::model() const { return model_ ? *model_ : models_->get(archive_->model_files()); }

}  // namespace inferry::serving
