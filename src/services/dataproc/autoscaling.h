// Autoscaling policies, and how many workers one asks for.
#pragma once

#include "catalog/registry.h"

namespace tarn::services::dataproc {

extern const catalog::Kind kAutoscalingPolicyKind;

// Primary and secondary workers are alike but for how they are counted.
struct WorkerCounts {
  int total() const { return primary + secondary; }
  bool operator==(const WorkerCounts&) const = default;

  int primary = 0;
  int secondary = 0;
};

struct AutoscalingPolicy {
  // Checks an AutoscalingPolicy document.
  static Result<AutoscalingPolicy> Read(const JsonObject& document);
  // Primary workers fill up first.
  WorkerCounts Divide(int total) const;

  struct Direction {
    double factor = 0;          // how much of the difference from the demand one step makes up
    double least_fraction = 0;  // of the workers there are, below which no step is taken
  };

  WorkerCounts least;
  WorkerCounts most;
  Micros cooldown = 2 * kMinute;
  Direction up;
  Direction down;
};

// Workers are added as soon as there is a backlog, and removed once they have not been needed for
// a whole cooldown period. After either, nothing changes for that period.
class Autoscaler {
 public:
  // The number of workers to have, given the number that there are and that could be used.
  int Step(const AutoscalingPolicy& policy, Micros now, int workers, int demand);

 private:
  Micros resting_until_ = 0;
  std::optional<Micros> watching_since_;
  int peak_ = 0;  // of the demand since then
};

}  // namespace tarn::services::dataproc
