// Claims on the time of the workers.
#pragma once

#include <atomic>

#include "base/clock.h"

namespace tarn::engine {

// Shares form a tree, such as reservation, project, job. Those siblings that have work split their
// parent's time by weight, so what one leaves idle goes to the others. A share outlives its
// children and its queries. Thread-safe.
class Share {
 public:
  explicit Share(Share* parent = nullptr) : parent_(parent) {}

  // `ceiling` is the fraction of all the workers' time that it may have even if the rest is idle.
  void Set(double weight, double ceiling) {
    weight_ = weight;
    if (ceiling_.exchange(ceiling) != ceiling) paid_at_ = 0;
  }
  // Requires that no query is running in it.
  void MoveTo(Share* parent) {
    if (parent != parent_) virtual_time_ = 0;
    parent_ = parent;
  }

  // The CPU time that its queries have had so far.
  Micros used() const { return used_; }
  // True while it must rest, having run ahead of its ceiling.
  bool InDebt() const { return paid_at_ > SteadyNow(); }

 private:
  friend class Workers;

  Share* parent_;
  std::atomic<double> weight_ = 1;
  std::atomic<double> ceiling_ = 1;
  std::atomic<Micros> used_ = 0;
  std::atomic<Micros> paid_at_ = 0;  // on the SteadyNow scale
  // These are guarded by the workers' lock.
  double virtual_time_ = 0;   // the workers' time over its weight
  double children_time_ = 0;  // the virtual time of the child that was picked last
};

}  // namespace tarn::engine
