// A query's rows on their way from the threads that make them to the one that takes them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "values/column.h"

namespace tarn::engine {

// Each producer is at a position, which only rises. Batches come out in order of position, and
// those of one position in the order they came. Holds a bounded number of bytes. Thread-safe.
class ResultQueue {
 public:
  using Position = uint64_t;

  // A producer joins at position 0.
  void Join();
  void Move(Position from, Position to);
  void Leave(Position at);

  // True if a producer at `position` may push. Otherwise it must pause until `resume` is called.
  bool HasRoom(Position position, const std::function<std::function<void()>()>& make_resume);
  void Push(Position position, Batch batch);

  // True if Take would give batches, or resume a producer that has room.
  bool NeedsTaking() const;
  // The batches that nothing can come before any more. Resumes the paused producers.
  std::vector<Batch> Take();

 private:
  // Requires the lock.
  bool IsNext(Position position) const;

  mutable std::mutex mutex_;
  std::multiset<Position> producers_;
  std::multimap<Position, Batch> batches_;
  std::multimap<Position, std::function<void()>> paused_;
  size_t bytes_ = 0;
};

}  // namespace tarn::engine
