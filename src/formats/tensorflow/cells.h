#pragma once

#include "formats/tensorflow/item.h"

namespace inferry::tensorflow {

// What loading a model left in each cell: its value, or why it has none.
using StoredCells = std::map<std::string, std::variant<Tensor, Failure>, std::less<>>;

// The contents of variables and tables at one point of an import. A variable is one cell, and a table is two.
class Cells {
 public:
  using Written = std::map<std::string, Item>;

  // `root` is the outermost builder.
  Cells(Builder& root, const StoredCells& stored) : root_(root), stored_(stored) {}

  // Gives a cell the value that it has before any write, in place of the stored one.
  void start_with(const std::string& name, Value value) { first_[name] = value; }
  // The same, for a cell that has none yet.
  void default_to(const std::string& name, const Tensor& value);
  Item first(const std::string& name);

  Item read(const std::string& name);
  void write(const std::string& name, Item item) { written_[name] = std::move(item); }

  // For the bodies of branches and loops, whose writes count only once they have come out as results.
  const Written& written() const { return written_; }
  void roll_back(Written written) { written_ = std::move(written); }
  std::vector<std::string> changed_since(const Written& before) const;

 private:
  Builder& root_;
  const StoredCells& stored_;
  Written first_;
  Written written_;
};

// The cell that holds a table's keys. The table's own name is that of its values.
inline std::string keys_cell(const std::string& table) { return "the keys of " + table; }

}  // namespace inferry::tensorflow
