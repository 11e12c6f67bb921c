#include "base/error.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/result.h"

namespace tarn {
namespace {

// In the order of Reason.
constexpr std::array<ReasonInfo, static_cast<size_t>(Reason::kInternal) + 1> kReasons = {{
    {"invalid", 400, "INVALID_ARGUMENT", 3},
    {"invalidQuery", 400, "INVALID_ARGUMENT", 3},
    {"badRequest", 400, "INVALID_ARGUMENT", 3},
    {"required", 400, "INVALID_ARGUMENT", 3},
    {"notFound", 404, "NOT_FOUND", 5},
    {"duplicate", 409, "ALREADY_EXISTS", 6},
    {"conflict", 409, "ALREADY_EXISTS", 6},
    {"authError", 401, "UNAUTHENTICATED", 16},
    {"accessDenied", 403, "PERMISSION_DENIED", 7},
    {"conditionNotMet", 412, "FAILED_PRECONDITION", 9},
    {"notModified", 304, "FAILED_PRECONDITION", 9},
    {"requestedRangeNotSatisfiable", 416, "OUT_OF_RANGE", 11},
    {"requestTooLarge", 413, "INVALID_ARGUMENT", 3},
    {"resourceInUse", 400, "FAILED_PRECONDITION", 9},
    {"resourcesExceeded", 400, "INVALID_ARGUMENT", 8},
    {"responseTooLarge", 403, "PERMISSION_DENIED", 8},
    {"bytesBilledLimitExceeded", 400, "INVALID_ARGUMENT", 3},
    {"quotaExceeded", 403, "PERMISSION_DENIED", 8},
    {"rateLimitExceeded", 403, "PERMISSION_DENIED", 8},
    {"timeout", 400, "DEADLINE_EXCEEDED", 4},
    {"stopped", 499, "CANCELLED", 1},
    {"invalidQuery", 400, "ABORTED", 10},
    {"notImplemented", 501, "UNIMPLEMENTED", 12},
    {"dataLoss", 500, "DATA_LOSS", 15},
    {"internalError", 500, "INTERNAL", 13},
}};

}  // namespace

const ReasonInfo& Describe(Reason reason) { return kReasons[static_cast<size_t>(reason)]; }

Error Locate(Error error, SourceLocation at) {
  if (error.at.line == 0 && at.line != 0) {
    error.message += Format(" at [{}:{}]", at.line, at.column);
    error.at = at;
  }
  return error;
}

Error NotImplemented(std::string_view what) {
  return MakeError(Reason::kNotImplemented, "Tarn does not implement {}", what);
}

Status::Status(Error error) : error_(new Error(std::move(error))) {}
Error* Status::Copy(const Error& error) { return new Error(error); }
void Status::Destroy(Error* error) { delete error; }

void Panic(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "tarn: invariant failed at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace tarn
