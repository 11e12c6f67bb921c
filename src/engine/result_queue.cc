#include "engine/result_queue.h"

namespace tarn::engine {
namespace {

constexpr size_t kMostBytes = size_t{8} << 20;

}  // namespace

void ResultQueue::Join() {
  const std::lock_guard lock(mutex_);
  producers_.insert(0);
}

void ResultQueue::Move(Position from, Position to) {
  const std::lock_guard lock(mutex_);
  auto producer = producers_.extract(from);
  producer.value() = to;
  producers_.insert(std::move(producer));
}

void ResultQueue::Leave(Position at) {
  const std::lock_guard lock(mutex_);
  producers_.extract(at);
}

bool ResultQueue::IsNext(Position position) const {
  return producers_.empty() || position <= *producers_.begin();
}

bool ResultQueue::HasRoom(Position position,
                          const std::function<std::function<void()>()>& make_resume) {
  const std::lock_guard lock(mutex_);
  // Batches that wait for the first producer must not hold it up: they have half the room.
  const bool first = IsNext(position);
  if (bytes_ < (first ? kMostBytes : kMostBytes / 2)) return true;
  if (first && !IsNext(batches_.begin()->first)) return true;
  paused_.emplace(position, make_resume());
  return false;
}

void ResultQueue::Push(Position position, Batch batch) {
  const size_t bytes = batch.MemoryBytes();
  const std::lock_guard lock(mutex_);
  bytes_ += bytes;
  batches_.emplace(position, std::move(batch));
}

bool ResultQueue::NeedsTaking() const {
  const std::lock_guard lock(mutex_);
  return (!batches_.empty() && IsNext(batches_.begin()->first)) ||
         (!paused_.empty() && IsNext(paused_.begin()->first));
}

std::vector<Batch> ResultQueue::Take() {
  std::vector<Batch> taken;
  std::unique_lock lock(mutex_);
  while (!batches_.empty() && IsNext(batches_.begin()->first)) {
    taken.push_back(std::move(batches_.extract(batches_.begin()).mapped()));
    bytes_ -= taken.back().MemoryBytes();
  }
  const auto paused = std::exchange(paused_, {});
  lock.unlock();
  for (const auto& [position, resume] : paused) resume();
  return taken;
}

}  // namespace tarn::engine
