// The services that work on their own above the warehouse: schedules, functions, log sinks.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/periodic.h"
#include "base/result.h"
#include "jobs/services.h"

namespace tarn::services {

// What a service knows of the server that it runs in.
struct Host {
  jobs::Services& services;
  // "http://127.0.0.1:9050", once the server listens.
  std::function<std::string()> url;
  // A bearer token of `member`.
  std::function<std::string(std::string_view member, Micros lifetime)> issue_token;
};

// Making one must cost next to nothing, since every server makes them all.
class Service {
 public:
  virtual ~Service() = default;
  // Does, or starts, what has fallen due by the warehouse's clock. It is called about once a
  // second and when that clock is moved, never by two threads at once, and must not wait for long.
  virtual Status Tick() = 0;
};

// Owns the services, and ticks them from construction to destruction. Thread-safe.
class Background {
 public:
  explicit Background(Host host);
  ~Background();

  // The one service of type S, which is made from the Host on first use.
  template <typename S>
  S& Get() {
    const std::lock_guard lock(services_mutex_);
    for (const auto& service : services_) {
      if (auto* found = dynamic_cast<S*>(service.get())) return *found;
    }
    auto made = std::make_unique<S>(host_);
    return static_cast<S&>(*services_.emplace_back(std::move(made)));
  }

  // Ticks every service now, on this thread.
  void TickAll();

 private:
  Host host_;
  std::recursive_mutex services_mutex_;
  std::vector<std::unique_ptr<Service>> services_;
  std::mutex tick_mutex_;
  std::optional<Periodic> ticker_;
};

}  // namespace tarn::services
