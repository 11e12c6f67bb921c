// Quantile sketches. An item at level n stands for 2^n inputs. A full level is sorted, and every
// other item of it moves up.
//
// Users store sketches, so the layout may not change.
#include <algorithm>
#include <bit>
#include <cmath>

#include "values/aggregate/aggregates.h"
#include "values/aggregate/row_aggregate.h"
#include "values/comparison.h"

namespace tarn::aggregates {
namespace {

constexpr uint32_t kMagic = 0x314c4b54;  // "TKL1"
constexpr int64_t kMostQuantiles = 100'000;
constexpr int64_t kHeaviest = std::numeric_limits<int32_t>::max();
constexpr uint8_t kMostLevels = 64;

template <typename T>
void Put(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Its length, and then its items.
template <typename T>
void Put(std::string& out, const std::vector<T>& items) {
  Put(out, static_cast<uint32_t>(items.size()));
  out.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
}

// Each Take reads from the front of `bytes`, and is false if they are too few.
template <typename T>
bool Take(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof value) return false;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

template <typename T>
bool Take(std::string_view& bytes, std::vector<T>& items) {
  uint32_t count = 0;
  if (!Take(bytes, count) || bytes.size() / sizeof(T) < count) return false;
  items.resize(count);
  bytes.copy(reinterpret_cast<char*>(items.data()), count * sizeof(T));
  bytes.remove_prefix(count * sizeof(T));
  return true;
}

class Sketch {
 public:
  static Result<Sketch> Parse(std::string_view bytes) {
    Sketch sketch;
    uint32_t magic = 0;
    uint8_t levels = 0;
    bool valid = Take(bytes, magic) && magic == kMagic && Take(bytes, sketch.kind_) &&
                 Take(bytes, sketch.precision_) && Take(bytes, sketch.least_) &&
                 Take(bytes, sketch.greatest_) && Take(bytes, levels) && levels <= kMostLevels;
    while (valid && levels-- > 0) valid = Take(bytes, sketch.levels_.emplace_back());
    if (valid && bytes.empty() && !sketch.levels_.empty() && !sketch.levels_.back().empty()) {
      return sketch;
    }
    return QueryError(
        "Invalid or incompatible sketch: KLL_QUANTILES takes only sketches made by Tarn");
  }

  std::string Bytes() const {
    std::string bytes;
    Put(bytes, kMagic);
    Put(bytes, kind_);
    Put(bytes, precision_);
    Put(bytes, least_);
    Put(bytes, greatest_);
    Put(bytes, static_cast<uint8_t>(levels_.size()));
    for (const std::vector<int64_t>& level : levels_) Put(bytes, level);
    return bytes;
  }

  void Add(Cell value, int64_t precision, uint64_t weight) {
    kind_ = value.kind();
    precision_ = static_cast<uint32_t>(precision);
    const int64_t item =
        kind_ == TypeKind::kInt64 ? value.integer() : OrderedBits(value.As<double>());
    least_ = std::min(least_, item);
    greatest_ = std::max(greatest_, item);
    for (; weight != 0; weight &= weight - 1) Insert(std::countr_zero(weight), item);
  }

  Status Merge(const Sketch& other) {
    if (!levels_.empty() && kind_ != other.kind_) return OfAnotherType();
    kind_ = other.kind_;
    precision_ = std::min(precision_, other.precision_);
    least_ = std::min(least_, other.least_);
    greatest_ = std::max(greatest_, other.greatest_);
    for (size_t level = 0; level < other.levels_.size(); ++level) {
      for (const int64_t item : other.levels_[level]) Insert(level, item);
    }
    return Ok();
  }

  // `wanted` is a number of quantiles if `out` holds arrays, and otherwise a fraction.
  Status Extract(Cell wanted, ColumnBuilder& out) const {
    const bool many = out.type().Is(TypeKind::kArray);
    ColumnBuilder& values = many ? out.child(0) : out;
    if (values.type().kind() != kind_) return OfAnotherType();
    const std::vector<Step> steps = Distribution();
    const Int128 total = steps.back().weight;
    if (!many) {
      const double phi = wanted.As<double>();
      if (!(phi >= 0 && phi <= 1)) return QueryError("The quantile phi must be between 0 and 1");
      Append(values, steps, static_cast<Int128>(std::ceil(phi * static_cast<double>(total))));
      return Ok();
    }
    const int64_t parts = wanted.integer();
    if (parts < 1 || parts > kMostQuantiles) {
      return QueryError("The number of quantiles must be between 1 and {}", kMostQuantiles);
    }
    for (int64_t i = 0; i <= parts; ++i) Append(values, steps, (i * total + parts - 1) / parts);
    out.CloseNested();
    return Ok();
  }

 private:
  struct Step {
    int64_t item;
    Int128 weight;  // of this and all before it
  };

  static Error OfAnotherType() { return QueryError("The KLL sketch holds values of another type"); }

  void Insert(size_t level, int64_t item) {
    if (levels_.size() <= level) levels_.resize(level + 1);
    levels_[level].push_back(item);
    const size_t capacity = 4 * std::max<size_t>(precision_, 16);
    if (levels_[level].size() < capacity || level + 1 == kMostLevels) return;
    std::vector<int64_t> items = std::exchange(levels_[level], {});
    std::ranges::sort(items);
    if (items.size() % 2 == 1) levels_[level].push_back(items.back());
    // Taking the odd and the even items in turn lets the errors cancel.
    const size_t parity = (turns_ ^= uint64_t{1} << level) >> level & 1;
    for (size_t i = 0; i + 1 < items.size(); i += 2) Insert(level + 1, items[i + parity]);
  }

  std::vector<Step> Distribution() const {
    std::vector<Step> steps;
    for (size_t level = 0; level < levels_.size(); ++level) {
      for (const int64_t item : levels_[level]) steps.push_back({item, Int128{1} << level});
    }
    std::ranges::sort(steps, {}, &Step::item);
    for (size_t i = 1; i < steps.size(); ++i) steps[i].weight += steps[i - 1].weight;
    return steps;
  }

  // Appends the least value that `rank` inputs do not exceed.
  void Append(ColumnBuilder& out, const std::vector<Step>& steps, Int128 rank) const {
    int64_t item = greatest_;
    if (rank == 0) {
      item = least_;
    } else if (rank < steps.back().weight) {
      item = std::ranges::lower_bound(steps, rank, {}, &Step::weight)->item;
    }
    if (kind_ == TypeKind::kInt64) {
      out.Append(item);
    } else {
      out.Append(FromOrderedBits(item));
    }
  }

  TypeKind kind_ = TypeKind::kInt64;
  uint32_t precision_ = std::numeric_limits<uint32_t>::max();
  // Items are INT64s, or the OrderedBits of FLOAT64s.
  int64_t least_ = std::numeric_limits<int64_t>::max();
  int64_t greatest_ = std::numeric_limits<int64_t>::min();
  std::vector<std::vector<int64_t>> levels_;
  uint64_t turns_ = 0;  // a bit for each level
};

struct Sketcher {
  static constexpr size_t kStrictArguments = 1;

  Status Merge(const Sketcher& later) { return sketch.Merge(later.sketch); }
  std::string Finish() const { return sketch.Bytes(); }

  Sketch sketch;
};

struct Init : Sketcher {
  Status Add(Rest row) {
    const int64_t weight = row[2].is_null() ? 0 : row[2].integer();
    if (weight < 1 || weight > kHeaviest) {
      return QueryError("The weight of a KLL sketch's input must be between 1 and {}", kHeaviest);
    }
    sketch.Add(row[0], row[1].integer(), static_cast<uint64_t>(weight));
    return Ok();
  }
};

struct MergePartial : Sketcher {
  Status Add(Rest row) {
    TARN_TRY(const Sketch other, Sketch::Parse(row[0].text()));
    return sketch.Merge(other);
  }
};

struct MergeAndExtract {
  static constexpr size_t kStrictArguments = 2;

  Status Add(Rest row) {
    if (!wanted) wanted.emplace(row[1]);
    return merged.Add(row);
  }
  Status Merge(const MergeAndExtract& later) {
    wanted = later.wanted;
    return merged.Merge(later.merged);
  }
  Status Finish(ColumnBuilder& out) const { return merged.sketch.Extract(wanted->cell(), out); }

  MergePartial merged;
  std::optional<Value> wanted;
};

Status Extract(ColumnBuilder& out, std::string_view bytes, Cell wanted) {
  TARN_TRY(const Sketch sketch, Sketch::Parse(bytes));
  return sketch.Extract(wanted, out);
}

}  // namespace

const AggregateKernel kKllInit = kRowAggregate<Init>;
const AggregateKernel kKllMerge = kRowAggregate<MergeAndExtract>;
const AggregateKernel kKllMergePartial = kRowAggregate<MergePartial>;

Result<Column> KllExtract(const KernelCall& call) { return RowKernel<Extract>(call); }

}  // namespace tarn::aggregates
