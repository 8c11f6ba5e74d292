#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "inferry/error.h"

namespace inferry::keras {

// Runs a function in a forked copy of the process and reads what it sends, so that its crashes and hangs are errors.
class Child {
 public:
  class Output {
   public:
    explicit Output(int pipe) : pipe_(pipe) {}

    const Output& bytes(std::string_view data) const;
    const Output& number(int64_t value) const { return bytes({reinterpret_cast<const char*>(&value), sizeof value}); }
    const Output& text(std::string_view value) const { return number(std::ssize(value)).bytes(value); }

   private:
    int pipe_;
  };

  Child(FunctionRef<void(const Output&)> work, Error failure);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // These throw `failure` if the child has ended first, and another Error if it falls silent.
  void bytes(void* data, size_t size);
  int64_t number();
  std::string text();

 private:
  Error failure_;
  pid_t process_ = -1;
  int pipe_ = -1;
};

}  // namespace inferry::keras
