// A value or an Error. Tarn returns errors; it throws only across a library's callbacks.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace tarn {

// Success or an Error. One pointer wide, so kernels can return it for each row.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error);
  Status(const Status& other) : error_(other.error_ ? Copy(*other.error_) : nullptr) {}
  Status(Status&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Status& operator=(Status other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Status() {
    if (error_ != nullptr) [[unlikely]]
      Destroy(error_);
  }

  bool ok() const { return error_ == nullptr; }
  // Requires !ok().
  const Error& error() const { return *error_; }
  // True if this failed for `reason`.
  bool Is(Reason reason) const { return !ok() && error_->reason == reason; }
  const Status& status() const& { return *this; }
  Status status() && { return std::move(*this); }

 private:
  static Error* Copy(const Error& error);
  static void Destroy(Error* error);

  Error* error_ = nullptr;
};

inline Status Ok() { return {}; }

// Ends the process: `condition` is an invariant of Tarn's own that did not hold.
[[noreturn]] void Panic(const char* condition, const char* file, int line);

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
    requires(std::is_convertible_v<U &&, T> && !std::is_same_v<std::decay_t<U>, Error> &&
             !std::is_same_v<std::decay_t<U>, Status> && !std::is_same_v<std::decay_t<U>, Result>)
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Error error) : status_(std::move(error)) {}
  // Requires !failure.ok().
  Result(Status failure) : status_(std::move(failure)) {}

  bool ok() const { return status_.ok(); }
  const Error& error() const { return status_.error(); }
  bool Is(Reason reason) const { return status_.Is(reason); }
  const Status& status() const& { return status_; }
  Status status() && { return std::move(status_); }

  // These require ok().
  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace tarn

#define TARN_CONCAT_INNER(a, b) a##b
#define TARN_CONCAT(a, b) TARN_CONCAT_INNER(a, b)

// Returns the error of a Status or Result from the enclosing function.
#define TARN_CHECK(...)                                                     \
  do {                                                                      \
    if (auto tarn_checked = (__VA_ARGS__); !tarn_checked.ok()) [[unlikely]] \
      return std::move(tarn_checked).status();                              \
  } while (false)

// `TARN_TRY(auto x, F())` assigns the value of a Result, or returns its error. Several statements.
#define TARN_TRY(target, ...) \
  TARN_TRY_AS(TARN_CONCAT(tarn_tried_, __COUNTER__), target, __VA_ARGS__)
#define TARN_TRY_AS(result, target, ...) \
  auto result = (__VA_ARGS__);           \
  if (!result.ok()) [[unlikely]]         \
    return std::move(result).status();   \
  target = *std::move(result)

// For bugs only, never for bad input. Active in every build.
#define TARN_ASSERT(condition) \
  ((condition) ? void() : ::tarn::Panic(#condition, __FILE__, __LINE__))
