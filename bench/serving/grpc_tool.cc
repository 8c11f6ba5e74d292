#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>

#include "tool.h"

namespace bench {
namespace {

constexpr int kReadyCalls = 32;

struct EchoCall {
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer message;
  int step = 0;
};

// The least that a gRPC server can do: it has one thread, parses nothing, and does not look for cancellation.
void echo() {
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.RegisterAsyncGenericService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  const auto await_call = [&] {
    auto* const call = new EchoCall;
    service.RequestCall(&call->context, &call->stream, queue.get(), queue.get(), call);
  };
  for (int i = 0; i < kReadyCalls; ++i) await_call();
  announce(port);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    auto* const call = static_cast<EchoCall*>(tag);
    if (!ok || ++call->step == 3) {
      delete call;
    } else if (call->step == 1) {
      await_call();
      call->stream.Read(&call->message, call);
    } else {
      call->stream.WriteAndFinish(call->message, {}, grpc::Status::OK, call);
    }
  }
}

struct Question {
  size_t client = 0;
  Clock::time_point sent = Clock::now();
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer reply;
  grpc::Status status;
};

void load(const Load& load) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A connection for each client.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  std::vector<grpc::GenericStub> clients;
  for (int i = 0; i < load.clients; ++i) {
    const auto channel =
        grpc::CreateCustomChannel("ipv4:127.0.0.1:" + load.port, grpc::InsecureChannelCredentials(), arguments);
    if (!channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10))) {
      throw std::runtime_error("cannot connect");
    }
    clients.emplace_back(channel);
  }
  const grpc::Slice bytes(load.payload);
  const grpc::ByteBuffer request(&bytes, 1);
  grpc::CompletionQueue queue;
  Tally tally;
  size_t asked = 0;
  size_t pending = 0;
  const auto ask = [&](size_t client) {
    auto* const question = new Question;
    question->client = client;
    question->reader = clients[client].PrepareUnaryCall(&question->context, load.path, request, &queue);
    question->reader->StartCall();
    question->reader->Finish(&question->reply, &question->status, question);
    ++asked;
    ++pending;
  };

  while (load.rate == 0 && asked < clients.size()) ask(asked);
  while (pending > 0 || tally.seconds() < load.seconds) {
    while (static_cast<double>(asked) < load.rate * std::min(tally.seconds(), load.seconds))
      ask(asked % clients.size());
    void* tag = nullptr;
    bool ok = false;
    const auto pause = std::chrono::milliseconds(load.rate == 0 ? 1000 : 1);
    if (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + pause) != grpc::CompletionQueue::GOT_EVENT)
      continue;
    const std::unique_ptr<Question> question(static_cast<Question*>(tag));
    --pending;
    if (question->status.ok()) {
      tally.answered(question->sent);
    } else {
      ++(question->status.error_code() == grpc::UNAVAILABLE ? tally.refused : tally.failed);
    }
    if (load.rate == 0 && tally.seconds() < load.seconds) ask(question->client);
  }
  tally.print();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As inferry does.
  return bench::run_tool({argv, argv + argc}, bench::echo, bench::load);
}
