#include <algorithm>
#include <fstream>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "base/checksum.h"
#include "base/files.h"
#include "cli/npy.h"
#include "cli/npz.h"
#include "formats/tensorflow/checkpoint.h"
#include "fuzz/targets.h"
#include "inferry/pipeline.h"
#include "protocols/mms/properties.h"
#include "serving/archive/archive.h"

namespace inferry::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// Without waiting for the disk.
void write_quickly(const fs::path& file, const std::string& content) {
  std::ofstream(file, std::ios::binary) << content;
}

// Returns the first file. Those of the last call go.
fs::path write_files(const Parts& parts) {
  static const serving::TemporaryFolder scratch;
  const fs::path folder = scratch.path() / "input";
  fs::remove_all(folder);
  fs::create_directory(folder);
  for (const Part& part : parts) {
    const fs::path file = path_inside(folder, part.name);
    std::error_code ignored;
    fs::create_directories(file.parent_path(), ignored);
    write_quickly(file, part.content);
  }
  return folder / parts[0].name;
}

RunOptions briefly() { return {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(300)}; }

CompiledModel compile(const fs::path& file) {
  const Model model = Core().read_model(file);
  model.unsupported_ops();
  return Core().compile_model(model, {.threads = 1});
}

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string handle(size_t offset, size_t size) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, offset);
  protozero::add_varint_to_buffer(&bytes, size);
  return bytes;
}

// With the sign that it is not compressed, and its checksum.
std::string sealed(std::string block) {
  block += '\0';
  return block + bytes_of(Checksum().add(block.data(), block.size()).masked());
}

// A checkpoint's index of one block. No mutation of a whole index would get past its checksums.
std::string index_of(const std::string& block) {
  const std::string place = handle(0, block.size());
  const std::string list = "\0\0"s + static_cast<char>(place.size()) + place + bytes_of(uint32_t{0});
  std::string footer = handle(0, 0) + handle(sealed(block).size(), list.size());
  footer.resize(40);
  return sealed(block) + sealed(list) + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
}

}  // namespace

// Each input is the array in the part NAME.npy, or else zeros.
void run_model(const Parts& parts) {
  const fs::path file = write_files(parts);
  const CompiledModel model = compile(file);
  for (const Signature& signature : model.signatures()) {
    InferRequest request = model.create_infer_request(signature.name);
    for (const Port& port : signature.inputs) {
      Shape shape;
      for (const int64_t size : port.shape.value_or(Shape{})) shape.push_back(size < 0 ? 2 : size);
      const std::string given = port.name + ".npy";
      const bool is_given = std::ranges::count(parts, given, &Part::name) > 0;
      request.set_input(port.name,
                        is_given ? cli::read_npy(file.parent_path() / given) : Tensor::zeros(port.type, shape));
    }
    request.infer(briefly());
  }
}

// The parts are an inferry.yaml, an item, model.onnx, and any files that the first names.
void run_pipeline(const Parts& parts) {
  const fs::path file = write_files(parts);
  const std::optional<Pipeline> pipeline = Pipeline::read(file, compile(file.parent_path() / "model.onnx"));
  if (!pipeline) return;
  Items items;
  for (const std::string& name : pipeline->input_names()) items[name] = parts.at(1).content;
  to_json(pipeline->run(items, briefly()));
}

// The first part is variables.index, or one of its blocks if it is named `block`.
void read_checkpoint(const Parts& parts) {
  const fs::path folder = write_files(parts).parent_path();
  if (parts[0].name == "block") write_quickly(folder / "variables.index", index_of(parts[0].content));
  const tensorflow::Checkpoint checkpoint(folder / "variables");
}

// One part is a zip, and several are an archive's folder.
void read_archive(const Parts& parts) {
  const fs::path file = write_files(parts);
  const fs::path folder = parts[0].name.starts_with("MAR-INF/") ? file.parent_path().parent_path() : file.parent_path();
  const serving::Archive archive(parts.size() == 1 ? file : folder);
  archive.declared_inputs();
  archive.model_files();
}

void read_array(const Parts& parts) { cli::encode_npy(cli::decode_npy(parts[0].content)); }

void read_arrays(const Parts& parts) { cli::read_npz(write_files(parts)); }

void read_properties(const Parts& parts) {
  protocols::mms::Properties properties(write_files(parts));
  for (const std::string& key : properties.unread()) properties.text(key);
}

}  // namespace inferry::fuzz
