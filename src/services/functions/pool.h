// The instances of one function, and the requests and events that wait for them.
//
// 1. An event is stored in the commit of the change that it tells of.
// 2. It is erased only after an instance has run it to success, or to a failure that is not to be
//    retried, or when it is a day old.
// 3. So a crash can repeat an event and never lose one.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <thread>

#include "catalog/buckets.h"
#include "services/functions/instance.h"

namespace tarn::services {

// Each instance has a thread. Thread-safe.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  using Reply = std::function<void(Result<FunctionResponse>)>;

  Pool(jobs::Services& services, std::shared_ptr<Revision> revision)
      : services_(services), revision_(std::move(revision)) {}

  // Where the MetaStore holds the events of the function with this name.
  static std::string EventPrefix(std::string_view function);

  std::shared_ptr<Revision> revision() const;
  // Executions under way finish on the old revision.
  void Replace(std::shared_ptr<Revision> revision);

  // Takes up the events that an earlier process left. The next Dispatch starts on them.
  Status Recover();
  // Stages an event, if the function is triggered by this one.
  void Notice(storage::WriteBatch& batch, catalog::ObjectChange change,
              const catalog::Object& object);
  // Calls `reply` once, on any thread.
  void Submit(FunctionRequest request, Reply reply);
  // Starts what has fallen due and, with `warm`, an instance if there is none.
  void Dispatch(bool warm = false);
  // From now on no failure erases an event.
  void KeepFailedEvents() { keeps_failed_ = true; }
  // Ends all instances, and must be called before this goes. Never inside a commit.
  void Stop();

 private:
  struct Event {
    std::string key;
    int failures = 0;
  };
  struct Call {
    FunctionRequest request;
    Reply reply;
  };
  struct Worker {
    std::thread thread;
    bool finished = false;
  };

  void Enqueue(Micros due, Event event);
  // These require the lock.
  bool HasWork() const;
  void Grow(bool warm);

  void Work(Worker& worker);
  Status Ready(std::unique_ptr<Instance>& instance);
  void Deliver(Event event, std::unique_ptr<Instance>& instance);
  // False if the event is to be tried again.
  Result<bool> Attempt(const Event& event, std::unique_ptr<Instance>& instance);

  jobs::Services& services_;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> keeps_failed_ = false;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Revision> revision_;
  std::multimap<Micros, Event> events_;  // by when they are due
  std::deque<Call> calls_;
  size_t waiting_bytes_ = 0;
  std::list<Worker> workers_;
  size_t live_ = 0;
  size_t available_ = 0;  // of the live workers, those that are starting or idle
};

}  // namespace tarn::services
