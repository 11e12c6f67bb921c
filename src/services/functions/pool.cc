#include "services/functions/pool.h"

#include <algorithm>

#include "base/system.h"
#include "services/functions/function_log.h"

namespace tarn::services {
namespace {

constexpr auto kLongestIdle = std::chrono::minutes(15);
constexpr Micros kEventLifetime = kDay;
constexpr Micros kFirstBackoff = 10 * kSecond;
constexpr Micros kLongestBackoff = 10 * kMinute;
constexpr size_t kMostWaitingCalls = 1000;
constexpr size_t kMostWaitingBytes = 256 << 20;

std::string_view EventName(catalog::ObjectChange change) {
  switch (change) {
    case catalog::ObjectChange::kFinalized:
      return "finalized";
    case catalog::ObjectChange::kDeleted:
      return "deleted";
    case catalog::ObjectChange::kArchived:
      return "archived";
    case catalog::ObjectChange::kMetadataUpdated:
      break;
  }
  return "metadataUpdated";
}

// A header holds only printable ASCII, so CloudEvents escapes the rest.
std::string HeaderText(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c >= ' ' && c <= '~' ? std::string(1, c) : "%" + ToUpper(ToHex({&c, 1}));
  }
  return escaped;
}

FunctionRequest CloudEvent(const JsonObject& event) {
  const JsonObject& object = ObjectAt(event, "data");
  const std::string bucket(StringAt(object, "bucket"));
  return {.headers = {{"Content-Type", "application/json"},
                      {"ce-specversion", "1.0"},
                      {"ce-id", std::string(StringAt(event, "id"))},
                      {"ce-time", FormatRfc3339(IntegerAt(event, "time"))},
                      {"ce-type", std::string(StringAt(event, "type"))},
                      {"ce-source", "//storage.googleapis.com/projects/_/buckets/" + bucket},
                      {"ce-subject", "objects/" + HeaderText(StringAt(object, "name"))},
                      {"ce-bucket", bucket}},
          .body = ToText(object)};
}

Error Stopped() { return MakeError(Reason::kStopped, "The function was stopped"); }

}  // namespace

std::string Pool::EventPrefix(std::string_view function) {
  return Format("functions/events/{}/", function);
}

std::shared_ptr<Revision> Pool::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

void Pool::Replace(std::shared_ptr<Revision> revision) {
  const std::lock_guard lock(mutex_);
  revision_->set_kept(false);
  revision_ = std::move(revision);
  wake_.notify_all();
}

Status Pool::Recover() {
  const std::lock_guard lock(mutex_);
  return services_.meta.Scan(EventPrefix(revision_->definition().name), "",
                             [&](std::string_view key, std::string_view /*value*/) {
                               events_.emplace(0, Event{std::string(key)});
                               return true;
                             });
}

void Pool::Notice(storage::WriteBatch& batch, catalog::ObjectChange change,
                  const catalog::Object& object) {
  const std::shared_ptr<Revision> current = revision();
  const FunctionDefinition& function = current->definition();
  if (function.bucket != object.bucket ||
      function.event_type.substr(kStorageEventPrefix.size()) != EventName(change)) {
    return;
  }
  const Micros now = services_.clock.Now();
  const std::string id = Format("{:016x}{}", now, RandomHex(8));
  JsonObject event{{"id", id}, {"time", now}, {"type", function.event_type}};
  event["data"] = catalog::ObjectToJson(object);
  const std::string key = EventPrefix(function.name) + id;
  batch.Put(key, ToText(event));
  batch.OnCommit([pool = shared_from_this(), key] { pool->Enqueue(0, {key}); });
}

void Pool::Enqueue(Micros due, Event event) {
  const std::lock_guard lock(mutex_);
  events_.emplace(due, std::move(event));
  Grow(false);
}

void Pool::Submit(FunctionRequest request, Reply reply) {
  std::unique_lock lock(mutex_);
  if (stopped_ || calls_.size() >= kMostWaitingCalls || waiting_bytes_ > kMostWaitingBytes) {
    lock.unlock();
    return reply(stopped_ ? Stopped()
                          : MakeError(Reason::kRateLimitExceeded, "No instance is available"));
  }
  waiting_bytes_ += request.body.size();
  calls_.push_back({std::move(request), std::move(reply)});
  Grow(false);
}

void Pool::Dispatch(bool warm) {
  const std::lock_guard lock(mutex_);
  Grow(warm);
}

void Pool::Stop() {
  std::unique_lock lock(mutex_);
  KeepFailedEvents();
  stopped_ = true;
  std::list<Worker> workers = std::move(workers_);
  const std::deque<Call> calls = std::exchange(calls_, {});
  lock.unlock();
  wake_.notify_all();
  for (Worker& worker : workers) worker.thread.join();
  for (const Call& call : calls) call.reply(Stopped());
}

bool Pool::HasWork() const {
  return !calls_.empty() || (!events_.empty() && events_.begin()->first <= services_.clock.Now());
}

// Instances start one at a time, so a burst that one can keep up with starts few.
void Pool::Grow(bool warm) {
  if (stopped_) return;
  std::erase_if(workers_, [](Worker& worker) {
    if (worker.finished) worker.thread.join();
    return worker.finished;
  });
  const FunctionDefinition& function = revision_->definition();
  const bool wanted = HasWork() && available_ == 0 && live_ < function.most_instances;
  if (wanted || live_ < std::max<size_t>(function.least_instances, warm ? 1 : 0)) {
    ++live_;
    ++available_;
    Worker& worker = workers_.emplace_back();
    worker.thread = std::thread([this, &worker] { Work(worker); });
  }
  if (HasWork()) wake_.notify_one();
}

void Pool::Work(Worker& worker) {
  std::unique_ptr<Instance> instance;
  std::ignore = Ready(instance);  // a failure is logged, and tried again when there is work
  std::unique_lock lock(mutex_);
  const Revision* seen = revision_.get();
  while (true) {
    const bool woken = wake_.wait_for(
        lock, kLongestIdle, [&] { return stopped_ || HasWork() || seen != revision_.get(); });
    const FunctionDefinition& function = revision_->definition();
    if (stopped_ || live_ > (woken ? function.most_instances : function.least_instances)) break;
    if (std::exchange(seen, revision_.get()) != revision_.get() || !HasWork()) {
      lock.unlock();
      std::ignore = Ready(instance);
      lock.lock();
      continue;
    }
    std::optional<Call> call;
    std::optional<Event> event;
    if (calls_.empty()) {
      event = std::move(events_.extract(events_.begin()).mapped());
    } else {
      call = std::move(calls_.front());
      calls_.pop_front();
      waiting_bytes_ -= call->request.body.size();
    }
    --available_;
    Grow(false);
    lock.unlock();
    Result<FunctionResponse> response = Stopped();
    if (event) {
      Deliver(*std::move(event), instance);
    } else {
      const Status ready = Ready(instance);
      response = ready.ok() ? instance->Invoke(call->request) : ready;
    }
    // It is available before the caller hears, so calls in a row keep to one instance.
    lock.lock();
    ++available_;
    lock.unlock();
    if (call) call->reply(std::move(response));
    lock.lock();
  }
  --live_;
  --available_;
  lock.unlock();
  instance.reset();
  lock.lock();
  worker.finished = true;
}

Status Pool::Ready(std::unique_ptr<Instance>& instance) {
  std::shared_ptr<Revision> current = revision();
  if (instance != nullptr && instance->CanServe(*current)) return Ok();
  instance.reset();
  TARN_TRY(instance, Instance::Start(services_, std::move(current), stopped_));
  return Ok();
}

void Pool::Deliver(Event event, std::unique_ptr<Instance>& instance) {
  const Result<bool> settled = Attempt(event, instance);
  const auto erase = [&](storage::WriteBatch& batch) {
    batch.Erase(event.key);
    return Ok();
  };
  if (settled.ok() && *settled && services_.meta.Commit(erase, storage::Durability::kUnsynced).ok())
    return;
  const Micros backoff = std::min(kFirstBackoff << std::min(event.failures++, 10), kLongestBackoff);
  Enqueue(services_.clock.Now() + backoff, std::move(event));
}

Result<bool> Pool::Attempt(const Event& event, std::unique_ptr<Instance>& instance) {
  TARN_TRY(const std::optional<std::string> stored, services_.meta.Get(event.key));
  if (!stored) return true;
  TARN_TRY(const JsonObject record, ParseJsonObject(*stored));
  const std::shared_ptr<Revision> current = revision();
  const std::string_view object = StringAt(ObjectAt(record, "data"), "name");
  // One that reaches no instance has not been delivered, whatever the policy on retries.
  if (Ready(instance).ok()) {
    const Result<FunctionResponse> response = instance->Invoke(CloudEvent(record));
    if (response.ok() && response->status < 300) return true;
    if (response.ok()) {
      FunctionLog(services_, current->definition())
          .Failure(Format("The event for {} ended with status {}", object, response->status));
    }
    if (!keeps_failed_ && !current->definition().retries) return true;
  }
  if (keeps_failed_ || services_.clock.Now() - IntegerAt(record, "time") < kEventLifetime)
    return false;
  FunctionLog(services_, current->definition())
      .Failure(Format("Gave up, after a day, on the event for {}", object));
  return true;
}

}  // namespace tarn::services
