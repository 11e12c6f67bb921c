#include "services/background.h"

#include "base/system.h"

namespace tarn::services {

Background::Background(Host host)
    : host_(std::move(host)), ticker_(std::in_place, kSecond, [this] { TickAll(); }) {}

Background::~Background() {
  ticker_.reset();
  while (!services_.empty()) services_.pop_back();
}

void Background::TickAll() {
  const std::lock_guard ticking(tick_mutex_);
  for (size_t i = 0;; ++i) {
    std::unique_lock lock(services_mutex_);
    if (i == services_.size()) return;
    Service& service = *services_[i];
    lock.unlock();
    if (const Status ticked = service.Tick(); !ticked.ok())
      Log(Severity::kError, "Background work failed: " + ticked.error().message);
  }
}

}  // namespace tarn::services
