// Errors as Google's APIs report them: a reason that clients branch on, and a message.
#pragma once

#include <fmt/base.h>

#include <string>
#include <string_view>

#include "base/text.h"

namespace tarn {

enum class Reason {
  kInvalid,
  kInvalidQuery,
  kBadRequest,
  kRequired,
  kNotFound,
  kDuplicate,
  kConflict,  // Cloud Storage's 409
  kUnauthenticated,
  kAccessDenied,
  kConditionNotMet,
  kNotModified,
  kRangeNotSatisfiable,
  kRequestTooLarge,
  kResourceInUse,
  kResourcesExceeded,
  kResponseTooLarge,
  kBytesBilledLimitExceeded,
  kQuotaExceeded,
  kRateLimitExceeded,
  kTimeout,
  kStopped,
  kWriteConflict,  // a concurrent commit touched the same rows; the statement may rerun
  kNotImplemented,
  kDataLoss,
  kInternal,
};

struct ReasonInfo {
  std::string_view name;  // `errors[].reason` on the wire
  int http_status;
  std::string_view status;  // the name of the google.rpc.Code
  int rpc_code;
};

const ReasonInfo& Describe(Reason reason);

// A place in SQL text, counted from 1. Line 0 means unknown.
struct SourceLocation {
  int line = 0;
  int column = 0;
};

struct Error {
  Reason reason = Reason::kInternal;
  // Shown to users as it is, so it never holds engine text or generated names.
  std::string message;
  // Where in the SQL text the error arose. The message already ends with it.
  SourceLocation at;
};

template <typename... Args>
[[gnu::cold]] Error MakeError(Reason reason, fmt::format_string<Args...> text,
                              const Args&... args) {
  return {reason, FormatArgs(text.get(), fmt::make_format_args(args...))};
}

// Bad input to an API call.
template <typename... Args>
Error Invalid(fmt::format_string<Args...> text, const Args&... args) {
  return MakeError<Args...>(Reason::kInvalid, text, args...);
}

// A query that fails while it runs, such as on a division by zero.
template <typename... Args>
Error QueryError(fmt::format_string<Args...> text, const Args&... args) {
  return MakeError<Args...>(Reason::kInvalidQuery, text, args...);
}

// `error` with " at [line:column]" appended, unless it has a place already or `at` is unknown.
Error Locate(Error error, SourceLocation at);

// A query that is wrong at a known place.
template <typename... Args>
Error SqlError(SourceLocation at, fmt::format_string<Args...> text, const Args&... args) {
  return Locate(QueryError<Args...>(text, args...), at);
}

// Something BigQuery does and Tarn does not. `what` names it: "Tarn does not implement <what>".
Error NotImplemented(std::string_view what);

}  // namespace tarn
