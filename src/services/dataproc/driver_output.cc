#include "services/dataproc/driver_output.h"

#include "base/system.h"

namespace tarn::services::dataproc {
namespace {

constexpr size_t kBytesOfAnObject = 256 << 10;
constexpr size_t kMostBytes = 100 << 20;

}  // namespace

DriverOutput::DriverOutput(jobs::Services& services, std::string uri)
    : services_(services), uri_(std::move(uri)) {
  while (services_.buckets.GetObject(catalog::Caller::Owner(), CurrentName()).ok()) ++index_;
}

catalog::ObjectName DriverOutput::CurrentName() const {
  return *catalog::ParseStorageUri(Format("{}.{:09}", uri_, index_));
}

void DriverOutput::Add(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (total_ > kMostBytes) return;
  total_ += text.size();
  added_ += total_ > kMostBytes ? "The driver printed too much; the rest is not kept\n" : text;
}

void DriverOutput::Flush() {
  {
    const std::lock_guard lock(mutex_);
    if (added_.empty()) return;
    current_ += std::exchange(added_, {});
  }
  if (!Store(current_).ok() || current_.size() < kBytesOfAnObject) return;
  current_.clear();
  ++index_;
}

void DriverOutput::Close(jobs::Services& services, std::string uri) {
  const DriverOutput output(services, std::move(uri));
  if (const Status ended = output.Store(""); !ended.ok()) {
    Log(Severity::kWarning, "A driver's output is incomplete: " + ended.error().message);
  }
}

Status DriverOutput::Store(std::string_view text) const {
  TARN_TRY(const auto writer, services_.buckets.WriteObject(catalog::Caller::Owner(), CurrentName(),
                                                            {{"contentType", "text/plain"}}));
  TARN_CHECK(writer->Append(text));
  return writer->Finish().status();
}

}  // namespace tarn::services::dataproc
