#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>

#include "serving/repository.h"
#include "transport/http.h"

namespace inferry::protocols {

using transport::HttpRequest;
using transport::HttpResponse;

// Work that is too long for the network thread.
struct Job {
  serving::ModelHandle model;
  std::function<HttpResponse(HttpRequest&, const RunOptions&)> work;
};

// A reply that is ready, or the job that will make it.
using Action = std::variant<HttpResponse, Job>;

using Path = std::span<const std::string>;

// One REST dialect.
struct Protocol {
  // Decides what to do without reading the body.
  Action (*route)(const serving::Repository&, const HttpRequest&, Path);
  // The reply to an error from routing, from the queue or from the job.
  HttpResponse (*refuse)(const Error&);
};

extern const Protocol kTfServing;
extern const Protocol kKServe;
extern const Protocol kMms;

// By gRPC's usual mapping.
int http_status(Status status);

// An error with neither subject nor remedy is a wording that clients match on, and gets no full stop.
std::string wire_message(const Error& error);

inline bool is_read(const HttpRequest& request) { return request.method == "GET" || request.method == "HEAD"; }

}  // namespace inferry::protocols
