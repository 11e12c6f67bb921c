// Errors across the border with Arrow.
#pragma once

#include <arrow/result.h>

#include <exception>

#include "base/result.h"

namespace tarn::formats {

// Carries one of Tarn's errors through Arrow's callbacks unchanged.
struct CarriedError final : arrow::StatusDetail {
  explicit CarriedError(Error carried) : error(std::move(carried)) {}
  const char* type_id() const override { return "tarn"; }
  std::string ToString() const override { return error.message; }

  Error error;
};

inline arrow::Status ToArrowStatus(const Status& status) {
  if (status.ok()) return arrow::Status::OK();
  return {arrow::StatusCode::IOError, status.error().message,
          std::make_shared<CarriedError>(status.error())};
}

inline Status Unwrap(const arrow::Status& status) {
  if (status.ok()) return Ok();
  if (const auto* carried = dynamic_cast<const CarriedError*>(status.detail().get())) {
    return carried->error;
  }
  return Error{status.IsOutOfMemory() ? Reason::kResourcesExceeded : Reason::kInvalid,
               status.message()};
}

template <typename T>
Result<T> Unwrap(arrow::Result<T> result) {
  if (!result.ok()) return Unwrap(result.status());
  return std::move(result).ValueUnsafe();
}

// Parquet and ORC throw on some bad input.
template <typename Call>
auto Guarded(Call call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::exception& thrown) {
    return Invalid("{}", thrown.what());
  }
}

}  // namespace tarn::formats
