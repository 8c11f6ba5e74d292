#pragma once

namespace inferry::serving {

// Takes over SIGINT and SIGTERM, which also makes them work for a container's first process, and ignores SIGPIPE.
// Until defer_stop_signals() is called, either one ends the process with status 0, as there is nothing to drain.
void catch_stop_signals();

// From now on the first signal is left for wait_for_stop_signal(), and only a second ends the process.
void defer_stop_signals();

void wait_for_stop_signal();

}  // namespace inferry::serving
