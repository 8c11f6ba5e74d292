#include "serving/loading.h"

#include <malloc.h>

#include <cstdlib>

#include "base/errors.h"
#include "base/setting.h"
#include "serving/model_files.h"
#include "serving/request.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes kReplayTime{10};
// Zeros may send a loop on for ever.
constexpr std::chrono::seconds kMadeUpTime{2};

void apply_serving_settings(const Setting& section, CompileOptions& compile, QueueSettings& queue) {
  section.allow_keys(
      {"device", "device_memory_mb", "threads", "precision", "queue", "concurrency", "max_batch", "batch_delay_ms"});
  if (const Setting* device = section.find("device")) compile.device = device->text();
  if (const Setting* size = section.find("device_memory_mb")) {
    const auto most = static_cast<int64_t>(std::min<uint64_t>(SIZE_MAX >> 20, INT32_MAX));
    compile.device_memory_budget = static_cast<size_t>(size->integer(1, most)) << 20;
  }
  if (const Setting* threads = section.find("threads")) compile.threads = static_cast<int>(threads->integer(0, 4096));
  if (const Setting* precision = section.find("precision")) {
    compile.precision = precision->choice({"exact", "fast"}) == 0 ? Precision::exact : Precision::fast;
  }
  if (const Setting* length = section.find("queue")) queue.length = static_cast<size_t>(length->integer(1, INT32_MAX));
  if (const Setting* runs = section.find("concurrency")) queue.concurrency = static_cast<int>(runs->integer(1, 4096));
  if (const Setting* rows = section.find("max_batch")) queue.max_batch = rows->integer(1, INT32_MAX);
  if (const Setting* delay = section.find("batch_delay_ms")) {
    const std::chrono::duration<double, std::milli> time(delay->number());
    if (time.count() < 0 || time > std::chrono::minutes(1)) {
      throw delay->blame(invalid("'batch_delay_ms' needs a number from 0 to 60000, not '{}'", delay->text()));
    }
    queue.batch_delay = std::chrono::duration_cast<std::chrono::microseconds>(time);
  }
}

// Triton keeps a SavedModel one folder further down, and a frozen graph under a name that says nothing of its format.
fs::path model_path(const fs::path& version) {
  std::error_code ignored;
  for (const char* name : {"model.savedmodel", "model.graphdef"}) {
    if (fs::exists(version / name, ignored)) return version / name;
  }
  return version;
}

// One row of zeros, if the signature says enough to make it.
std::optional<Inference> make_up(const Signature& signature) {
  Inference inference{&signature};
  for (const Port& port : signature.inputs) {
    if (signature.defaults.contains(port.name)) continue;
    if (!port.shape || port.type == ElementType::list) return std::nullopt;
    Shape shape;
    for (const int64_t size : *port.shape) shape.push_back(size < 0 ? 1 : size);
    inference.inputs.emplace(port.name, Tensor::zeros(port.type, shape));
  }
  return inference;
}

}  // namespace

ServedModel load_with_engine(const LoadOrder& order) {
  const std::optional<fs::path> file = settings_file(order);
  CompileOptions compile = order.compile;
  compile.signatures_only = true;
  QueueSettings queue = order.settings;
  if (file) {
    const Setting root = Setting::read(*file);
    if (const Setting* section = root.find("serving")) apply_serving_settings(*section, compile, queue);
  }
  const Core core;
  const fs::path path = model_path(order.path);
  Model model = core.read_model(path, order.read);
  if (file && file != Pipeline::find_file(path)) model = model.with_signatures_from(*file);
  ServedModel served{
      .format = model.format(), .compiled = core.compile_model(std::move(model), compile), .settings = queue};
  if (file) served.pipeline = Pipeline::read(*file, served.compiled);
  return served;
}

void warm_up(const ServedModel& model, const LoadOrder& order, const RepositoryOptions& options,
             const std::stop_token& cancel) {
  bool replayed = false;
  for (int pass = 0; options.replay_warm_up && pass < options.warm_up_passes && (pass == 0 || replayed); ++pass) {
    replayed = options.replay_warm_up(model, order.path, {.deadline = Clock::now() + kReplayTime, .cancel = cancel});
  }
  if (replayed || model.compiled.has_state()) return;

  const RunOptions run{.deadline = Clock::now() + kMadeUpTime, .cancel = cancel};
  for (const Signature& signature : model.compiled.signatures()) {
    try {
      if (const std::optional<Inference> inference = make_up(signature)) model.infer(*inference, run);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a sound model may well refuse zeros.
    }
  }
}

void return_free_memory() {
#ifdef __GLIBC__
  constexpr int kLargestHeapBlock = (4 << 20) * sizeof(long);
  // malloc_trim passes over the end of a thread's own heap, where the largest blocks of a load were. That goes back
  // only in a large free(), if it is over the threshold. The other two values are those that glibc works up to, which
  // spare large requests their page faults.
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlock);
  mallopt(M_TRIM_THRESHOLD, 0);
  void* volatile block = std::malloc(size_t{128} << 10);
  std::free(block);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestHeapBlock);
  malloc_trim(0);
#endif
}

}  // namespace inferry::serving
