#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What an archive's service is asked, and what it answers.
namespace inferry::serving {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Field {
  std::string name;
  std::string content;
  std::string content_type;
  bool is_file = false;  // As a whole body is, unlike the text of a form or a query.
};

struct Call {
  std::string id;
  Headers headers;
  std::vector<Field> fields;

  // Null if there is none. A model's only input may also be called `body` or `data`.
  const Field* field_for(std::string_view input, bool is_only_input) const {
    for (const std::string_view name : {input, std::string_view("body"), std::string_view("data")}) {
      const auto field = std::ranges::find(fields, name, &Field::name);
      if (field != fields.end()) return &*field;
      if (!is_only_input) break;
    }
    return nullptr;
  }
};

struct Reply {
  enum class Outcome {
    answered,
    refused,  // The request was wrong.
    failed,   // The service raised an error, or its worker died.
    timed_out,
    unavailable,  // There is no worker, or no room in the queue.
  };

  Outcome outcome = Outcome::answered;
  int status = 200;  // HTTP's, which a handler may choose.
  std::string body;  // The reason, unless it was answered.
  Headers headers;
};

// One of the inputs that a service takes by name.
struct ServiceInput {
  enum class Kind { picture, text, list };

  std::string name;
  Kind kind = Kind::picture;
};

}  // namespace inferry::serving
