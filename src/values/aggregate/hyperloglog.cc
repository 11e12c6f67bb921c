// Counting distinct values. A sketch keeps its values' hashes, and so counts exactly, until they
// would take more than twice the room of HyperLogLog's registers.
//
// Users store sketches, so neither the hash nor the layout may change.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "values/aggregate/aggregates.h"
#include "values/aggregate/row_aggregate.h"
#include "values/aggregate/sketch_bytes.h"
#include "values/comparison.h"

namespace tarn::aggregates {
namespace {

constexpr uint32_t kMagic = 0x314c4854;  // "THL1"
constexpr uint8_t kDefaultPrecision = 15;
constexpr int kHashBits = 64;

// The finalizer of SplitMix64.
uint64_t Mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

uint64_t HashBytes(std::string_view bytes) {
  uint64_t hash = Mix(bytes.size());
  for (size_t at = 0; at < bytes.size(); at += sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    hash = Mix(hash ^ word);
  }
  return hash;
}

uint64_t Hash(Cell cell) {
  if (cell.kind() == TypeKind::kInt64) return Mix(cell.As<uint64_t>());
  if (IsText(cell.kind()) && !cell.type().collated()) return HashBytes(cell.text());
  thread_local std::string key;
  key.clear();
  AppendGroupKey(key, cell);
  return HashBytes(key);
}

// The series that corrects for empty registers in Ertl's estimator (arXiv:1702.01284).
double Sigma(double empty_share) {
  double sum = empty_share;
  double power = empty_share;
  for (int step = 0; step < kHashBits; ++step) {
    power *= power;
    sum += std::ldexp(power, step);
  }
  return sum;
}

class Sketch {
 public:
  static Result<Sketch> Parse(std::string_view bytes) {
    Sketch sketch;
    uint32_t magic = 0;
    if (Take(bytes, magic) && magic == kMagic && Take(bytes, sketch.kind_) &&
        Take(bytes, sketch.precision_) && Take(bytes, sketch.hashes_) &&
        Take(bytes, sketch.registers_) && bytes.empty() && sketch.IsWellFormed()) {
      return sketch;
    }
    return QueryError("Invalid or incompatible sketch: HLL_COUNT takes only sketches made by Tarn");
  }

  std::string Bytes() const {
    Sketch compact = *this;
    compact.Compact();
    std::string bytes;
    Put(bytes, kMagic);
    Put(bytes, kind_);
    Put(bytes, precision_);
    Put(bytes, compact.hashes_);
    Put(bytes, compact.registers_);
    return bytes;
  }

  void Add(Cell value, uint8_t precision) {
    kind_ = value.kind();
    precision_ = precision;
    Insert(Hash(value));
  }

  Status Merge(const Sketch& other) {
    if (other.precision_ == 0) return Ok();
    if (precision_ == 0) {
      *this = other;
      return Ok();
    }
    if (kind_ != other.kind_) return QueryError("Cannot merge HLL sketches of different types");
    if (other.precision_ < precision_) {
      const uint8_t finer = std::exchange(precision_, other.precision_);
      MergeRegisters(std::exchange(registers_, {}), finer);
    }
    MergeRegisters(other.registers_, other.precision_);
    for (const uint64_t hash : other.hashes_) Insert(hash);
    return Ok();
  }

  int64_t Estimate() const {
    Sketch compact = *this;
    compact.Compact();
    if (compact.registers_.empty()) return static_cast<int64_t>(compact.hashes_.size());
    std::array<double, kHashBits> counts = {};
    for (const uint8_t rank : compact.registers_) ++counts[rank];
    const auto size = static_cast<double>(register_count());
    double sum = 0;
    for (size_t rank = counts.size() - 1; rank > 0; --rank) sum = (sum + counts[rank]) / 2;
    sum += size * Sigma(counts[0] / size);
    return std::llround(std::min(size * size / (2 * std::numbers::ln2 * sum), 9e18));
  }

 private:
  size_t register_count() const { return size_t{1} << precision_; }

  bool IsWellFormed() const {
    const auto possible = [&](uint8_t rank) { return rank <= kHashBits - precision_ + 1; };
    return precision_ >= 10 && precision_ <= 24 && std::ranges::all_of(registers_, possible) &&
           (registers_.empty() || (registers_.size() == register_count() && hashes_.empty()));
  }

  void Insert(uint64_t hash) {
    if (!registers_.empty()) {
      const int rank = std::min(std::countl_zero(hash << precision_), kHashBits - precision_) + 1;
      uint8_t& held = registers_[hash >> (kHashBits - precision_)];
      held = std::max(held, static_cast<uint8_t>(rank));
    } else if (!std::binary_search(hashes_.data(), hashes_.data() + sorted_, hash)) {
      hashes_.push_back(hash);
      if (hashes_.size() > 2 * sorted_ + 16) Compact();
    }
  }

  void Compact() {
    std::ranges::sort(hashes_);
    hashes_.erase(std::ranges::unique(hashes_).begin(), hashes_.end());
    sorted_ = hashes_.size();
    if (hashes_.size() * sizeof(uint64_t) > 2 * register_count()) UseRegisters();
  }

  void UseRegisters() {
    registers_.resize(register_count());
    sorted_ = 0;
    for (const uint64_t hash : std::exchange(hashes_, {})) Insert(hash);
  }

  // `precision` is at least this sketch's.
  void MergeRegisters(const std::vector<uint8_t>& registers, uint8_t precision) {
    if (registers.empty()) return;
    UseRegisters();
    const int rest_bits = kHashBits - precision;
    for (uint64_t index = 0; index < registers.size(); ++index) {
      if (registers[index] == 0) continue;
      // A hash that would have set the register so.
      Insert(index << rest_bits | (uint64_t{1} << rest_bits >> registers[index]));
    }
  }

  TypeKind kind_ = TypeKind::kInt64;
  uint8_t precision_ = 0;  // 0 until it has a value
  std::vector<uint64_t> hashes_;
  size_t sorted_ = 0;  // how many of the first hashes are sorted and distinct
  std::vector<uint8_t> registers_;
};

struct Builder {
  static constexpr size_t kStrictArguments = 1;

  void Add(Rest row) {
    sketch.Add(row[0], row.size() > 1 ? static_cast<uint8_t>(row[1].integer()) : kDefaultPrecision);
  }
  Status Merge(const Builder& later) { return sketch.Merge(later.sketch); }

  Sketch sketch;
};

struct Merger : Builder {
  Status Add(Rest row) {
    TARN_TRY(const Sketch other, Sketch::Parse(row[0].text()));
    return sketch.Merge(other);
  }
};

template <typename Source>
struct Counted : Source {
  static constexpr int64_t kOfNoRows = 0;
  int64_t Finish() const { return this->sketch.Estimate(); }
};

template <typename Source>
struct Stored : Source {
  std::string Finish() const { return this->sketch.Bytes(); }
};

Result<int64_t> Extract(std::optional<std::string_view> bytes) {
  if (!bytes) return int64_t{0};
  TARN_TRY(const Sketch sketch, Sketch::Parse(*bytes));
  return sketch.Estimate();
}

}  // namespace

const AggregateKernel kApproxCountDistinct = kRowAggregate<Counted<Builder>>;
const AggregateKernel kHllInit = kRowAggregate<Stored<Builder>>;
const AggregateKernel kHllMerge = kRowAggregate<Counted<Merger>>;
const AggregateKernel kHllMergePartial = kRowAggregate<Stored<Merger>>;

Result<Column> HllExtract(const KernelCall& call) { return RowKernel<Extract>(call); }

}  // namespace tarn::aggregates
