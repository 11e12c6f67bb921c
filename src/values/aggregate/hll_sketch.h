// A HyperLogLog++ sketch, stored in the format that BigQuery and ZetaSketch share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "values/column.h"

namespace tarn::aggregates {

// It keeps its values' hashes while they are few, and then a register for each prefix of a hash.
// Only INT64s are hashed as BigQuery hashes them. Sketches of other values are marked as Tarn's, so
// that merging one with BigQuery's fails instead of counting values twice.
class HllSketch {
 public:
  static constexpr int kLeastPrecision = 10;
  static constexpr int kGreatestPrecision = 24;

  static Result<HllSketch> Parse(std::string_view bytes);
  std::string Bytes() const;

  // All values have one type and come with one precision.
  void Add(Cell value, int precision);
  // The result has the lower precision of the two.
  Status Merge(const HllSketch& other);

  // What the stored form of this sketch estimates.
  int64_t Estimate() const;
  // Exact while the sketch has few values, none of them from a stored sketch.
  int64_t BestEstimate() const;

 private:
  size_t register_count() const { return size_t{1} << precision_; }
  uint32_t rank_flag() const;

  void Insert(uint64_t hash);
  void Compact();
  void UseRegisters();
  void MergeRegisters(std::string_view registers, int precision);
  int64_t EstimateFromRegisters() const;
  // Turns this into what is stored, and gives the sparse form and its number of entries, if any.
  std::pair<std::string, size_t> Settle();
  bool ReadState(std::string_view state);
  bool ReadSparse(std::string_view entries);

  uint64_t value_type_ = 0;
  uint64_t inputs_ = 0;
  int precision_ = 0;  // 0 until it has a value
  int sparse_precision_ = 0;
  std::vector<uint64_t> hashes_;
  size_t sorted_ = 0;  // how many of the first hashes are sorted and distinct
  std::string registers_;
};

}  // namespace tarn::aggregates
