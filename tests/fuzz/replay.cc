// Prints what becomes of each file that it is given.

#include <iostream>
#include <span>

#include "base/files.h"
#include "fuzz/targets.h"

int main(int argc, char** argv) try {
  const inferry::fuzz::Target target = inferry::fuzz::chosen_target();
  for (const char* file : std::span(argv, argc).subspan(1)) {
    std::cout << inferry::fuzz::attempt(target, inferry::read_file(file)) << '\n';
  }
  return 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
