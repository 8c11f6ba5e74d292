#pragma once

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <list>
#include <memory>
#include <thread>
#include <vector>

#include "transport/grpc.h"

namespace inferry::transport::grpc_module {

// A thread that waits on an ordinary queue takes turns at polling the sockets, which would slow every call.
class PlainQueue : public grpc::CompletionQueue {
 public:
  PlainQueue() : CompletionQueue({GRPC_CQ_CURRENT_VERSION, GRPC_CQ_NEXT, GRPC_CQ_NON_POLLING, nullptr}) {}
};

// What all the calls of a server share.
struct Shared {
  Shared(GrpcOptions server_options, GrpcMethods server_methods)
      : options(std::move(server_options)), methods(std::move(server_methods)), budget(options.max_message_bytes) {}

  const GrpcOptions options;
  const GrpcMethods methods;
  RequestBudget budget;
  grpc_server* server = nullptr;
  // The calls whose messages are to be inflated.
  PlainQueue compressed;
  std::atomic<int> open_calls = 0;
  std::atomic<bool> stopping = false;
};

class Call;

// One network thread and its calls.
class Loop {
 public:
  Loop(Shared& server, std::unique_ptr<grpc::ServerCompletionQueue> events);
  ~Loop();

  void start();
  // After the server has shut down, and before it is destroyed. Waits for the calls that handlers still have.
  void stop();
  void await_call();

  Shared& shared;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::list<Call> calls;
  // The calls that wait for this thread to run their handlers, and to send their replies.
  std::vector<Call*> received;
  std::vector<Call*> answered;

 private:
  void run();
  grpc_completion_type take_event(gpr_timespec limit);
  void gather_burst();

  Bursts bursts_;
  std::atomic<bool> drained_ = false;
  std::thread thread_;
};

// Inflates the messages of the calls in `shared.compressed`, and runs their handlers, until that queue shuts down.
void inflate_calls(Shared& shared);

}  // namespace inferry::transport::grpc_module
