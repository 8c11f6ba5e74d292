#pragma once

#include <optional>
#include <string>

#include "serving/archive/archive.h"

// The services that came with MXNet Model Server. inferry does what they do without Python.
namespace inferry::serving {

enum class StockService {
  lists,     // Lists of numbers in, and each output printed as Python would.
  classify,  // The best five classes of a picture.
  detect,    // The SSD example.
};

// What `handler` is, if its file and those that it imports are all known by their checksums.
std::optional<StockService> recognize_stock(const Archive& archive, const std::string& handler, Generation generation);

// The source of a 0.x service that only names a stock one. Archives hold these, so they must never change.
std::string stock_source(bool takes_pictures);

}  // namespace inferry::serving
