// Turns a class into an AggregateKernel: `kRowAggregate<Sum>`. Include it in .cc files only.
//
// The class is default-constructible and has
//   static constexpr size_t kStrictArguments;  // a row where one of these is NULL is skipped
//   void Add(Rest row);                        // or Status; the cells do not outlive the call
//   void Merge(const State& later);            // or Status
//   R Finish() const;                          // R as a row kernel's result
// or, for the last, `Status Finish(ColumnBuilder& out) const`. Merge only sees states that have
// rows, and so does Finish: with no rows the result is NULL, or `kOfNoRows` if the class has it.
#pragma once

#include <type_traits>

#include "values/aggregate/aggregate_kernel.h"
#include "values/row_kernel.h"

namespace tarn {
namespace row_aggregate {

// A State in place if it can be moved as bytes, and otherwise on the heap.
template <typename State>
struct Holder {
  static constexpr bool kInPlace = std::is_trivially_copyable_v<State> && alignof(State) <= 8;

  struct Boxed final : HeapState {
    State state;
  };

  static Holder& At(std::byte* bytes) { return *reinterpret_cast<Holder*>(bytes); }
  static const Holder& At(const std::byte* bytes) {
    return *reinterpret_cast<const Holder*>(bytes);
  }

  const State& state() const {
    if constexpr (kInPlace) {
      return held;
    } else {
      return static_cast<const Boxed*>(held)->state;
    }
  }

  State& Open() {
    if (!has_rows) [[unlikely]] {
      if constexpr (kInPlace) {
        held = State();
      } else {
        held = new Boxed();
      }
      has_rows = true;
    }
    return const_cast<State&>(state());
  }

  // Runs `step`, which may return a Status.
  template <typename Step>
  [[gnu::always_inline]] Status Try(bool safe, Step step) {
    if constexpr (std::is_void_v<decltype(step())>) {
      step();
    } else if (Status status = step(); !status.ok()) [[unlikely]] {
      if (!safe || !status.Is(Reason::kInvalidQuery)) return status;
      failed = true;
    }
    return Ok();
  }

  std::conditional_t<kInPlace, State, HeapState*> held;
  bool has_rows;
  bool failed;
};

template <typename State>
Status Add(std::span<const KernelArgument> arguments, size_t rows, std::byte* const* states,
           size_t state_mask, bool safe) {
  for (size_t index = 0; index < rows; ++index) {
    const Rest row(arguments, index);
    bool skipped = false;
    for (size_t i = 0; i != State::kStrictArguments; ++i) skipped |= row[i].is_null();
    if (skipped) continue;
    auto& holder = Holder<State>::At(states[index & state_mask]);
    TARN_CHECK(holder.Try(safe, [&] { return holder.Open().Add(row); }));
  }
  return Ok();
}

template <typename State>
Status Merge(const std::byte* from, std::byte* into, bool safe) {
  const auto& source = Holder<State>::At(from);
  auto& target = Holder<State>::At(into);
  target.failed |= source.failed;
  if (!source.has_rows || target.failed) return Ok();
  return target.Try(safe, [&] { return target.Open().Merge(source.state()); });
}

template <typename State>
Status Finish(const std::byte* bytes, ColumnBuilder& out, bool safe) {
  const auto& holder = Holder<State>::At(bytes);
  if constexpr (requires { State::kOfNoRows; }) {
    if (!holder.has_rows) return row_kernel::Write(out, State::kOfNoRows);
  }
  const size_t row = out.size();
  if (holder.has_rows && !holder.failed) {
    Status status;
    if constexpr (requires { holder.state().Finish(out); }) {
      status = holder.state().Finish(out);
    } else {
      status = row_kernel::Write(out, holder.state().Finish());
    }
    if (!safe || !status.Is(Reason::kInvalidQuery)) return status;
    out.Truncate(row);
  }
  out.AppendNull();
  return Ok();
}

}  // namespace row_aggregate

template <typename State>
inline constexpr AggregateKernel kRowAggregate = {
    sizeof(row_aggregate::Holder<State>), row_aggregate::Add<State>, row_aggregate::Merge<State>,
    row_aggregate::Finish<State>, !row_aggregate::Holder<State>::kInPlace};

}  // namespace tarn
