#include "base/files.h"
#include "formats/tensorflow/core_rules.h"
#include "ops/arrange.h"
#include "ops/search.h"

namespace inferry::tensorflow {
namespace {

// A vector of keys, and a value for each along the first axis.
struct Table {
  Value keys;
  Value values;
};

Table table_input(TfNode& n) {
  const std::string name = resource_input(n).name;
  Cells& cells = n.scope().cells();
  const Value values = cells.read(name).require_value();
  return {cells.read(keys_cell(name)).require_value(), values};
}

Items store(TfNode& n, const Table& table) {
  if (table.keys.rank() != 1 || table.values.rank() < 1 || differs(table.keys.dim(0), table.values.dim(0))) {
    throw invalid("keys of shape {} have values of shape {}", to_string(table.keys.dims()),
                  to_string(table.values.dims()));
  }
  const std::string name = resource_input(n).name;
  n.scope().cells().write(keys_cell(name), table.keys);
  n.scope().cells().write(name, table.values);
  return {};
}

// The keys and values that are inputs 1 and 2, in rows.
Table given_rows(Builder& b, TfNode& n) {
  const int rank = n.input(1).rank();
  return {merge_axes(b, n.input(1), 0, rank), merge_axes(b, n.input_of_rank(2, rank), 0, rank)};
}

Table only_rows(Builder& b, const Table& table, Value keep) {
  return {compress(b, table.keys, keep, 0), compress(b, table.values, keep, 0)};
}

// Of the rows that share a key, the last stays.
Table without_repeats(Builder& b, const Table& table) {
  const Value last = look_up(b, table.keys, table.keys);
  return only_rows(b, table, binary(b, BinaryKind::equal, last, positions(b, size_of(b, table.keys, 0))));
}

Resource table_made_by(TfNode& n) { return {resource_name(n, "table"), n.type("key_dtype"), n.type("value_dtype")}; }

Items fixed_table(Builder& /*b*/, TfNode& n) { return {Item(table_made_by(n))}; }

Items mutable_table(Builder& /*b*/, TfNode& n) {
  const Resource table = table_made_by(n);
  Shape no_values{0};
  for (const int64_t size : n.shape("value_shape").value_or(Shape())) no_values.push_back(size);
  n.scope().cells().default_to(keys_cell(table.name), Tensor(n.type("key_dtype"), {0}));
  n.scope().cells().default_to(table.name, Tensor(n.type("value_dtype"), no_values));
  return {Item(table)};
}

Items fill(Builder& b, TfNode& n) { return store(n, given_rows(b, n)); }

Items insert(Builder& b, TfNode& n) {
  const Table old = table_input(n);
  const Table added = given_rows(b, n);
  return store(n, without_repeats(b, {concat(b, {old.keys, added.keys}, 0), concat(b, {old.values, added.values}, 0)}));
}

Items remove(Builder& b, TfNode& n) {
  const Table table = table_input(n);
  const Value removed = merge_axes(b, n.input(1), 0, n.input(1).rank());
  const Value found = look_up(b, table.keys, removed);
  return store(n, only_rows(b, table, binary(b, BinaryKind::equal, found, size_of(b, removed, 0))));
}

Items find(Builder& b, TfNode& n) {
  const auto [keys, values] = table_input(n);
  const Value rows = look_up(b, n.input(1), keys);
  const Value fallback = n.input(2);
  // A key that is not there finds one more row. The fallback may also have a value for each key.
  const bool is_one_row = fallback.rank() < values.rank();
  const Value row_sizes = join_sizes(b, {integer(b, 1), sizes_of(b, values, 1, values.rank())});
  const Value last_row = expand(b, is_one_row ? fallback : zero(b, values.element()), row_sizes);
  const Value found = gather(b, concat(b, {values, last_row}, 0), rows, 0);
  if (is_one_row) return {found};
  const Value is_known = binary(b, BinaryKind::less, rows, size_of(b, keys, 0));
  return {select(b, with_trailing_rank(b, is_known, found.rank()), found, fallback)};
}

Items size(Builder& b, TfNode& n) { return {size_of(b, without_repeats(b, table_input(n)).keys, 0)}; }

Items export_rows(Builder& b, TfNode& n) {
  const Table table = without_repeats(b, table_input(n));
  return {table.keys, table.values};
}

std::string asset_input(Builder& b, TfNode& n, int index) {
  const std::filesystem::path* folder = n.scope().import().folder;
  if (folder == nullptr) {
    throw unsupported("files are read only while the model is loaded")
        .with_remedy("Feed the file's content to this node, or export the model with that as its input.");
  }
  return read_file(path_inside(*folder, *b.require_constant(n.scalar_input(index), "the file").data<std::string>()));
}

Items file_content(Builder& b, TfNode& n) { return {b.constant(Tensor::scalar(asset_input(b, n, 0)))}; }

// As in TensorFlow, carriage returns are dropped wherever they are, and a byte order mark is part of the first line.
std::vector<std::string> lines_of(std::string text, int64_t count) {
  std::erase(text, '\r');
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size() && std::ssize(lines) != count;) {
    const size_t end = std::min(text.find('\n', start), text.size());
    if (end == start) throw invalid("line {} of the table's file is empty", lines.size() + 1);
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  if (std::ssize(lines) < count) throw invalid("the table's file has {} lines, but needs {}", lines.size(), count);
  return lines;
}

// `column` counts the fields of a line; -1 is the line's number, and -2 the whole line.
Value column_of(Builder& b, TfNode& n, const std::vector<std::string>& lines, int64_t column, ElementType type) {
  const std::string delimiter = n.text("delimiter", "\t");
  const int64_t offset = n.integer("offset", 0);
  if (column < -2 || delimiter.size() != 1 || offset != static_cast<int32_t>(offset)) {
    throw invalid("its column, delimiter or offset is out of range");
  }
  std::vector<std::string> fields;
  for (std::string_view line : lines) {
    for (int64_t skipped = 0; skipped < column; ++skipped) {
      const size_t end = line.find(delimiter);
      if (end == std::string::npos)
        throw invalid("line {} of the table's file has no column {}", fields.size() + 1, column);
      line.remove_prefix(end + 1);
    }
    if (column >= 0) line = line.substr(0, line.find(delimiter));
    fields.push_back(column == -1 ? std::to_string(std::ssize(fields) + offset) : std::string(line));
  }
  return cast(b, b.constant(Tensor::vector(fields)), type);
}

Items fill_from_file(Builder& b, TfNode& n) {
  const std::vector<std::string> lines = lines_of(asset_input(b, n, 1), n.integer("vocab_size", -1));
  const Resource table = resource_input(n);
  if (!table.key_type) throw invalid("input 0 is not a table");
  return store(n, {column_of(b, n, lines, n.integer("key_index"), *table.key_type),
                   column_of(b, n, lines, n.integer("value_index"), table.value_type)});
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"HashTable", fixed_table},
    {"HashTableV2", fixed_table},
    {"InitializeTable", fill},
    {"InitializeTableFromTextFile", fill_from_file},
    {"InitializeTableFromTextFileV2", fill_from_file},
    {"InitializeTableV2", fill},
    {"LookupTableExport", export_rows},
    {"LookupTableExportV2", export_rows},
    {"LookupTableFind", find},
    {"LookupTableFindV2", find},
    {"LookupTableImport", fill},
    {"LookupTableImportV2", fill},
    {"LookupTableInsert", insert},
    {"LookupTableInsertV2", insert},
    {"LookupTableRemoveV2", remove},
    {"LookupTableSize", size},
    {"LookupTableSizeV2", size},
    {"MutableHashTable", mutable_table},
    {"MutableHashTableOfTensors", mutable_table},
    {"MutableHashTableOfTensorsV2", mutable_table},
    {"MutableHashTableV2", mutable_table},
    {"ReadFile", file_content},
});

}  // namespace

CoreRules table_rules() { return kRules; }

}  // namespace inferry::tensorflow
