#include "serving/request.h"

#include "base/errors.h"

namespace inferry::serving {

Error current_error() {
  try {
    throw;
  } catch (const Error& known) {
    return known;
  } catch (const std::bad_alloc&) {
    return over_limit("the server is out of memory").with_remedy("Ask less of it, or raise its memory limit.");
  } catch (const std::exception& other) {
    return internal_error("{}", other.what());
  }
}

}  // namespace inferry::serving
