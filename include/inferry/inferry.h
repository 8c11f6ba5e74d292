/* inferry's C interface, for C99 and later. docs/c-api.md has an example. */
#ifndef INFERRY_INFERRY_H
#define INFERRY_INFERRY_H

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#include "inferry/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* gRPC's canonical codes. */
typedef enum inferry_status {
  INFERRY_OK = 0,
  INFERRY_CANCELLED = 1,
  INFERRY_INVALID_ARGUMENT = 3,
  INFERRY_DEADLINE_EXCEEDED = 4,
  INFERRY_NOT_FOUND = 5,
  INFERRY_RESOURCE_EXHAUSTED = 8,
  INFERRY_FAILED_PRECONDITION = 9,
  INFERRY_UNIMPLEMENTED = 12,
  INFERRY_INTERNAL = 13
} inferry_status;

typedef enum inferry_type {
  INFERRY_FLOAT32,
  INFERRY_FLOAT64,
  INFERRY_FLOAT16,
  INFERRY_BFLOAT16,
  INFERRY_INT8,
  INFERRY_INT16,
  INFERRY_INT32,
  INFERRY_INT64,
  INFERRY_UINT8,
  INFERRY_UINT16,
  INFERRY_UINT32,
  INFERRY_UINT64,
  INFERRY_BOOL,   /* One byte each. */
  INFERRY_STRING, /* One inferry_bytes each. */
  INFERRY_LIST    /* A port may have this type, but C cannot feed or read one. */
} inferry_type;

typedef struct inferry_bytes {
  const char* data;
  size_t size;
} inferry_bytes;

/* Dense and row-major. */
typedef struct inferry_tensor {
  inferry_type type;
  int rank;
  const int64_t* shape;
  const void* data;
  size_t byte_size;
} inferry_tensor;

/* An input or output as the model declares it. A rank or a size of -1 is open. */
typedef struct inferry_port {
  const char* name;
  inferry_type type;
  int rank;
  const int64_t* shape;
} inferry_port;

/* Any number of threads may share a model. A request is for one thread at a time, and keeps its model alive. */
typedef struct inferry_model inferry_model;
typedef struct inferry_request inferry_request;

INFERRY_API const char* inferry_version(void);
/* Why the last call that failed on this thread did so. It lasts until the next failure there. */
INFERRY_API const char* inferry_error_message(void);

/* `options` is null, or names and values in turn and then a null, as in {"threads", "2", NULL}. */
INFERRY_API inferry_status inferry_load(const char* path, const char* const* options, inferry_model** model);
/* `weights` is the second file of an IR or MXNet model, and is otherwise empty. */
INFERRY_API inferry_status inferry_load_bytes(inferry_bytes graph, inferry_bytes weights, const char* const* options,
                                              inferry_model** model);
INFERRY_API void inferry_model_free(inferry_model* model);
/* Null past the last. */
INFERRY_API const char* inferry_signature_name(const inferry_model* model, size_t index);

/* A null `signature` is the default one, or the only one. */
INFERRY_API inferry_status inferry_request_create(const inferry_model* model, const char* signature,
                                                  inferry_request** request);
INFERRY_API void inferry_request_free(inferry_request* request);
/* Null past the last. Ports last as long as the request. */
INFERRY_API const inferry_port* inferry_input_port(const inferry_request* request, size_t index);
INFERRY_API const inferry_port* inferry_output_port(const inferry_request* request, size_t index);

/* Numbers are read in place, so they must stay there for every run that uses them. They are never written to. */
INFERRY_API inferry_status inferry_set_input(inferry_request* request, const char* name, const inferry_tensor* tensor);
/* Computes only these, which may be any tensors of the model. None means the signature's. */
INFERRY_API inferry_status inferry_select_outputs(inferry_request* request, const char* const* names, size_t count);
INFERRY_API inferry_status inferry_run(inferry_request* request);
/* What `tensor` points to lasts until the request is next run, or is freed. */
INFERRY_API inferry_status inferry_get_output(inferry_request* request, const char* name, inferry_tensor* tensor);

/* Runs the model's pipeline on a picture's file or a UTF-8 text. `json` lasts as an output does. */
INFERRY_API inferry_status inferry_answer(inferry_request* request, inferry_bytes item, const char** json);

/* From any thread: ends the request's run, and fails its later ones, with INFERRY_CANCELLED. */
INFERRY_API void inferry_cancel(inferry_request* request);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
