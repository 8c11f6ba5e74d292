#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "protocols/model_call.h"
#include "transport/http.h"

// What the REST dialects share.
namespace inferry::protocols {

using transport::HttpRequest;
using transport::HttpResponse;

struct RestDialect;

class RestCall : public ModelCall {
 public:
  // `api` must be a literal.
  RestCall(const WireOptions& options, std::string_view api) : ModelCall(options) { info.api = api; }

  void begin(const Front& front, const RestDialect& dialect, HttpRequest request, transport::Respond respond);
  void finish(const Error* failure) final;

 protected:
  // With its body inflated.
  virtual serving::Inference read(const serving::ServedModel& model, HttpRequest& request) = 0;

  HttpResponse response_;

 private:
  serving::Inference decode(const serving::ServedModel& model) final;

  const RestDialect* dialect_ = nullptr;
  size_t max_body_bytes_ = 0;
  HttpRequest request_;
  transport::Respond respond_;
};

struct Submission {
  ModelChoice model;
  std::unique_ptr<RestCall> call;
};

// Changes which models are loaded, and may block meanwhile.
using Change = std::function<HttpResponse()>;

// A reply that is ready, or the work that will make it.
using Action = std::variant<HttpResponse, Submission, Change>;

using Path = std::span<const std::string>;

struct RestDialect {
  // Decides what to do, on the network thread.
  Action (*route)(const Front&, const HttpRequest&, Path);
  FindModel find;
  HttpResponse (*refuse)(const Error&);
};

extern const RestDialect kTfServing;
extern const RestDialect kKServe;
extern const RestDialect kMms;

// By gRPC's usual mapping.
int http_status(Status status);

// {"models": [...]}, with the name of each that is being served.
HttpResponse list_models(const serving::Repository& models);

inline bool is_read(const HttpRequest& request) { return request.method == "GET" || request.method == "HEAD"; }

}  // namespace inferry::protocols
