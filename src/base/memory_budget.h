// The one memory budget behind `--memory-limit`.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "base/result.h"

namespace tarn {

// Counts the bytes that the engine, caches, writers and results hold. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t used() const { return used_; }

  // Names what gives way first: `reclaim(n)` should release about n bytes. Call it before the
  // budget is shared, and with nullptr before the reclaimer goes. It must not itself Acquire.
  void SetReclaimer(std::function<void(size_t)> reclaim) { reclaim_ = std::move(reclaim); }

  // Takes `bytes`, reclaiming if need be; `resourcesExceeded` if they are not to be had.
  Status Acquire(size_t bytes);
  void Release(size_t bytes) { used_ -= bytes; }

 private:
  const size_t limit_;
  std::atomic<size_t> used_ = 0;
  std::function<void(size_t)> reclaim_;
};

// Bytes held from a budget until this goes.
class MemoryReservation {
 public:
  explicit MemoryReservation(MemoryBudget& budget) : budget_(&budget) {}
  MemoryReservation(MemoryReservation&& other) noexcept
      : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~MemoryReservation() { Clear(); }

  size_t bytes() const { return bytes_; }
  Status Grow(size_t bytes);
  void Clear() { budget_->Release(std::exchange(bytes_, 0)); }

 private:
  MemoryBudget* budget_;
  size_t bytes_ = 0;
};

}  // namespace tarn
