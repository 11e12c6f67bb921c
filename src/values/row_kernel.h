// Turns a function of one row into a Kernel: `RowKernel<Substr>`. Include it in .cc files only.
//
// A parameter may be
//   - a fixed-width type of physical.h (bool, int64_t, double, Date...), or an enum, read from an
//     INT64;
//   - std::string_view, for any Text; Cell, for a value of any type;
//   - a type with `static T FromCell(Cell)`, decoded for each row;
//   - `const T&` where T has `static Result<T> Prepare(std::string_view)`: a pattern, a format or
//     a zone, prepared again only when the argument's text changes;
//   - std::optional of any but the last, to see NULL. Any other parameter that is NULL makes the
//     result NULL without a call;
//   - last, `Rest`: the remaining arguments, NULL or not.
// The result may be a fixed-width type, std::string or std::string_view (which is copied), a type
// with `void AppendTo(ColumnBuilder&) const`, or std::vector (an ARRAY), std::optional (NULL) or
// Result (an error) of those. Or the function takes `ColumnBuilder& out` first, appends exactly
// one value of `out.type()` to it, and returns Status.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "values/column_builder.h"
#include "values/kernel.h"

namespace tarn {

class Rest {
 public:
  Rest(std::span<const KernelArgument> arguments, size_t row) : arguments_(arguments), row_(row) {}
  size_t size() const { return arguments_.size(); }
  Cell operator[](size_t index) const { return arguments_[index][row_]; }

 private:
  std::span<const KernelArgument> arguments_;
  size_t row_;
};

namespace row_kernel {

inline constexpr size_t kMaxKernelOutputBytes = size_t{1} << 30;  // for one batch

template <typename T>
concept Prepared = requires { T::Prepare(std::string_view()); };

// Reads parameter `index` of a row. Nothing is read from a row that Skips.
template <typename T>
class Reader {
 public:
  Reader(const KernelCall& call, size_t index)
      : argument_(call.arguments[index]), data_(argument_.column->data) {}
  bool MaySkip() const { return argument_.column->validity != nullptr; }
  bool Skips(size_t row) const { return argument_[row].is_null(); }
  T Get(size_t row) const {
    const size_t at = row & argument_.row_mask;
    if constexpr (std::is_same_v<T, Cell>) {
      return argument_[row];
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return static_cast<const Text*>(data_)[at].view();
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(static_cast<const int64_t*>(data_)[at]);
    } else if constexpr (requires { T::FromCell(argument_[row]); }) {
      return T::FromCell(argument_[row]);
    } else {
      return static_cast<const T*>(data_)[at];
    }
  }

 private:
  KernelArgument argument_;
  const void* data_;
};

template <typename T>
class Reader<std::optional<T>> {
 public:
  Reader(const KernelCall& call, size_t index) : value_(call, index) {}
  bool MaySkip() const { return false; }
  bool Skips(size_t /*row*/) const { return false; }
  std::optional<T> Get(size_t row) const {
    return value_.Skips(row) ? std::nullopt : std::optional<T>(value_.Get(row));
  }

 private:
  Reader<T> value_;
};

template <>
class Reader<Rest> {
 public:
  Reader(const KernelCall& call, size_t index) : arguments_(call.arguments.subspan(index)) {}
  bool MaySkip() const { return false; }
  bool Skips(size_t /*row*/) const { return false; }
  Rest Get(size_t row) const { return {arguments_, row}; }

 private:
  std::span<const KernelArgument> arguments_;
};

template <Prepared T>
class Reader<T> {
 public:
  Reader(const KernelCall& call, size_t index) : text_(call, index) {
    if (call.state.size() <= index) call.state.resize(index + 1);
    if (!call.state[index]) call.state[index] = std::make_shared<Last>();
    last_ = static_cast<Last*>(call.state[index].get());
    settled_ = call.arguments[index].constant() && !Skips(0) && Prepare(0).ok();
  }
  bool MaySkip() const { return text_.MaySkip(); }
  bool Skips(size_t row) const { return text_.Skips(row); }
  // Must succeed before Get.
  Status Prepare(size_t row) const {
    if (settled_) return Ok();
    const std::string_view text = text_.Get(row);
    if (!last_->prepared || last_->text != text) [[unlikely]] {
      last_->prepared.emplace(T::Prepare(text));
      last_->text = text;
    }
    return last_->prepared->status();
  }
  const T& Get(size_t /*row*/) const { return **last_->prepared; }

 private:
  struct Last {
    std::string text;
    std::optional<Result<T>> prepared;
  };

  Reader<std::string_view> text_;
  Last* last_;
  bool settled_ = false;  // a constant, and prepared
};

template <typename R>
bool Ready(const R& reader, size_t row, Status& failure) {
  if constexpr (requires { reader.Prepare(row); }) failure = reader.Prepare(row);
  return failure.ok();
}

// Does a ColumnBuilder's work for a known number of fixed-width values, and stays in registers.
template <typename T>
class FixedBuilder {
 public:
  FixedBuilder(const Type& type, size_t rows)
      : type_(type),
        rows_(rows),
        buffers_(std::make_shared<Buffers>(std::make_unique_for_overwrite<T[]>(rows))),
        cursor_(buffers_->data.get()) {}

  void Append(const T& value) { *cursor_++ = value; }
  void AppendNull() {
    const size_t row = cursor_ - buffers_->data.get();
    if (buffers_->validity.empty()) buffers_->validity.assign(rows_ / 64 + 1, ~uint64_t{0});
    buffers_->validity[row / 64] &= ~(uint64_t{1} << row % 64);
    Append(T{});
  }
  void Truncate(size_t /*rows*/) {}  // a row that failed has appended nothing

  [[gnu::always_inline]] Column Finish() {
    return {.type = type_,
            .size = rows_,
            .data = buffers_->data.get(),
            .validity = buffers_->validity.empty() ? nullptr : buffers_->validity.data(),
            .owner = buffers_,
            .owned_bytes = rows_ * sizeof(T)};
  }

 private:
  struct Buffers {
    std::unique_ptr<T[]> data;
    std::vector<uint64_t> validity;
  };

  const Type& type_;
  size_t rows_;
  std::shared_ptr<Buffers> buffers_;
  T* cursor_;
};

// The builder for results of type T.
template <typename T>
auto MakeBuilder(const KernelCall& call) {
  if constexpr (requires(T value) { *value; }) {
    return MakeBuilder<std::decay_t<decltype(*std::declval<T>())>>(call);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Numeric> ||
                       std::is_same_v<T, Date> || std::is_same_v<T, Datetime> ||
                       std::is_same_v<T, Timestamp>) {
    return FixedBuilder<T>(call.result_type, call.rows);
  } else {
    return ColumnBuilder(call.result_type, call.rows);
  }
}

template <typename Builder, typename T>
[[gnu::always_inline]] inline Status Write(Builder& out, const T& value) {
  if constexpr (requires { value.status(); }) {
    if (!value.ok()) [[unlikely]]
      return value.status();
    return Write(out, *value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value.has_value()) return Write(out, *value);
    out.AppendNull();
  } else if constexpr (requires { value.AppendTo(out); }) {
    value.AppendTo(out);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    if (value.size() > kMaxValueBytes) [[unlikely]]
      return ValueTooLarge();
    out.AppendText(value);
  } else if constexpr (std::is_same_v<T, Cell>) {
    out.AppendCell(value);
  } else if constexpr (requires { value.capacity(); }) {
    for (const typename T::value_type& element : value) TARN_CHECK(Write(out.child(0), element));
    out.CloseNested();
  } else if constexpr (std::is_same_v<T, Numeric>) {
    // Through registers: loading as one vector what was just stored as two words would stall.
    auto low = static_cast<uint64_t>(value.scaled);
    auto high = static_cast<int64_t>(value.scaled >> 64);
    asm("" : "+r"(low), "+r"(high));
    out.Append(Numeric{Int128{high} << 64 | low});
  } else {
    out.Append(value);
  }
  return Ok();
}

// True if a result of type T may be larger than the arguments.
template <typename T>
constexpr bool Owns() {
  if constexpr (requires(T value) { *value; }) {
    return Owns<std::decay_t<decltype(*std::declval<T>())>>();
  } else {
    return !std::is_trivially_copyable_v<T> || std::is_same_v<T, std::string_view> ||
           std::is_same_v<T, Cell>;
  }
}

template <auto kFunction, bool kAppends, typename... Readers>
Result<Column> Loop(const KernelCall& call, const Readers... readers) {
  constexpr size_t kRowsBetweenSizeChecks = 8;
  constexpr bool kGrows = [] {
    if constexpr (kAppends) {
      return true;
    } else {
      return Owns<decltype(kFunction(std::declval<Readers>().Get(0)...))>();
    }
  }();
  auto out = [&] {
    if constexpr (kAppends) {
      return ColumnBuilder(call.result_type, call.rows);
    } else {
      return MakeBuilder<std::decay_t<decltype(kFunction(readers.Get(0)...))>>(call);
    }
  }();

  const bool may_skip = (readers.MaySkip() || ...);
  for (size_t row = 0, rows = call.rows; row < rows; ++row) {
    if (may_skip && (readers.Skips(row) || ...)) {
      out.AppendNull();
      continue;
    }
    Status status;
    if ((Ready(readers, row, status) && ...)) {
      if constexpr (kAppends) {
        status = kFunction(out, readers.Get(row)...);
      } else {
        status = Write(out, kFunction(readers.Get(row)...));
      }
    }
    if (!status.ok()) [[unlikely]] {
      if (!call.safe || !status.Is(Reason::kInvalidQuery)) return status;
      out.Truncate(row);
      out.AppendNull();
    }
    if constexpr (kGrows) {
      if (row % kRowsBetweenSizeChecks == 0 && out.MemoryBytes() > kMaxKernelOutputBytes)
          [[unlikely]] {
        return Error{
            Reason::kResourcesExceeded,
            "Resources exceeded during query execution: a function's results are too large"};
      }
    }
  }
  return out.Finish();
}

template <auto kFunction, bool kAppends, typename... Parameters, size_t... kIndex>
Result<Column> Start(const KernelCall& call, std::index_sequence<kIndex...> /*indices*/) {
  return Loop<kFunction, kAppends>(call, Reader<std::decay_t<Parameters>>(call, kIndex)...);
}

template <auto kFunction, typename R, typename... Parameters>
Result<Column> Deduce(const KernelCall& call, R (* /*function*/)(Parameters...)) {
  return Start<kFunction, false, Parameters...>(call, std::index_sequence_for<Parameters...>());
}

template <auto kFunction, typename... Parameters>
Result<Column> Deduce(const KernelCall& call,
                      Status (* /*function*/)(ColumnBuilder&, Parameters...)) {
  return Start<kFunction, true, Parameters...>(call, std::index_sequence_for<Parameters...>());
}

}  // namespace row_kernel

template <auto kFunction>
Result<Column> RowKernel(const KernelCall& call) {
  return row_kernel::Deduce<kFunction>(call, +kFunction);
}

}  // namespace tarn
