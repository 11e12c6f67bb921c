// Counting distinct values with sketches.
#include "values/aggregate/aggregates.h"
#include "values/aggregate/hll_sketch.h"
#include "values/aggregate/row_aggregate.h"

namespace tarn::aggregates {
namespace {

constexpr int kDefaultPrecision = 15;

struct Sketcher {
  static constexpr size_t kStrictArguments = 1;

  Status Merge(const Sketcher& later) { return sketch.Merge(later.sketch); }

  HllSketch sketch;
};

struct Builder : Sketcher {
  void Add(Rest row) {
    sketch.Add(row[0], row.size() > 1 ? static_cast<int>(row[1].integer()) : kDefaultPrecision);
  }
};

struct Merger : Sketcher {
  Status Add(Rest row) {
    TARN_TRY(const HllSketch other, HllSketch::Parse(row[0].text()));
    return sketch.Merge(other);
  }
};

template <typename Source, int64_t (HllSketch::*kEstimate)() const>
struct Counted : Source {
  static constexpr int64_t kOfNoRows = 0;
  int64_t Finish() const { return (this->sketch.*kEstimate)(); }
};

template <typename Source>
struct Stored : Source {
  std::string Finish() const { return this->sketch.Bytes(); }
};

Result<int64_t> Extract(std::optional<std::string_view> bytes) {
  if (!bytes) return int64_t{0};
  TARN_TRY(const HllSketch sketch, HllSketch::Parse(*bytes));
  return sketch.Estimate();
}

}  // namespace

const AggregateKernel kApproxCountDistinct =
    kRowAggregate<Counted<Builder, &HllSketch::BestEstimate>>;
const AggregateKernel kHllInit = kRowAggregate<Stored<Builder>>;
const AggregateKernel kHllMerge = kRowAggregate<Counted<Merger, &HllSketch::Estimate>>;
const AggregateKernel kHllMergePartial = kRowAggregate<Stored<Merger>>;

Result<Column> HllExtract(const KernelCall& call) { return RowKernel<Extract>(call); }

}  // namespace tarn::aggregates
