// Everything below the APIs, opened on one data directory.
#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "base/file_system.h"
#include "jobs/services.h"

namespace tarn::jobs {

struct WarehouseOptions {
  std::string data_dir;
  bool ephemeral = false;  // nothing is synced; the caller removes the directory
  bool strict = false;
  bool test_clock = false;      // takes effect only when the directory is made
  size_t memory_limit = 0;      // bytes; 0 for three quarters of what the machine allows
  FileSystem* files = nullptr;  // for tests; else the local one
};

// Runs maintenance in the background. Going, it cancels running jobs and waits for them.
class Warehouse {
 public:
  static Result<std::unique_ptr<Warehouse>> Open(const WarehouseOptions& options);
  ~Warehouse();

  Services& services();
  // Moves the clock for good and runs what has fallen due. `invalid` without `--test-clock`.
  Status AdvanceClock(Micros by);

 private:
  struct Impl;
  explicit Warehouse(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::jobs
