#include "engine/duckdb/subtotals.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>

#include "duckdb/common/types/string_heap.hpp"
#include "duckdb/execution/execution_context.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"
#include "duckdb/parallel/pipeline.hpp"
#include "duckdb/planner/operator/logical_extension_operator.hpp"
#include "engine/duckdb/session.h"
#include "engine/workers.h"

namespace tarn::engine {
namespace {

using duckdb::DataChunk;
using duckdb::DictionaryVector;
using duckdb::FlatVector;
using duckdb::OperatorResultType;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::Vector;
using duckdb::VectorType;
using Kind = SubtotalSpec::Output::Kind;

Keys::Form IntegerForm(PhysicalType type) {
  switch (type) {
    case PhysicalType::BOOL:
      return Keys::Form::kUint8;
    case PhysicalType::INT32:
      return Keys::Form::kInt32;
    case PhysicalType::INT64:
      return Keys::Form::kInt64;
    default:
      return Keys::Form::kNone;
  }
}

ChunkColumn View(Vector& vector, size_t rows) {
  const Keys numbers{IntegerForm(vector.GetType().InternalType()), nullptr};
  if (vector.GetVectorType() == VectorType::CONSTANT_VECTOR) {
    const bool is_null = duckdb::ConstantVector::IsNull(vector);
    return {{numbers.form, vector.GetData()},
            is_null ? duckdb::ConstantVector::Validity(vector).GetData() : nullptr,
            true};
  }
  vector.Flatten(rows);
  const duckdb::ValidityMask& validity = FlatVector::Validity(vector);
  return {{numbers.form, vector.GetData()},
          validity.CheckAllValid(rows) ? nullptr : validity.GetData()};
}

// Cuts 64-bit integers down to the width of `vector`.
void WriteIntegers(const int64_t* integers, size_t rows, Vector& vector) {
  const auto write = [&]<typename T>(T /*width*/) {
    std::copy_n(integers, rows, reinterpret_cast<T*>(vector.GetData()));
  };
  switch (duckdb::GetTypeIdSize(vector.GetType().InternalType())) {
    case sizeof(uint8_t):
      return write(uint8_t{});
    case sizeof(uint32_t):
      return write(uint32_t{});
    default:
      return write(int64_t{});
  }
}

// 1 for each row of `input` that is not NULL, and 0 for the others.
void WritePresence(Vector& input, size_t rows, Vector& result) {
  duckdb::UnifiedVectorFormat format;
  input.ToUnifiedFormat(rows, format);
  auto* present = FlatVector::GetData<int64_t>(result);
  for (size_t row = 0; row < rows; ++row) {
    present[row] = format.validity.RowIsValid(format.sel->get_index(row)) ? 1 : 0;
  }
}

// Numbers the texts of one key in the order that it meets them. NULL is number 0.
class TextNumbers {
 public:
  explicit TextNumbers(duckdb::Allocator& allocator) : heap_(allocator), texts_(1), table_(256) {}

  bool full() const { return texts_.size() > kMostTexts || heap_.SizeInBytes() > kMostBytes; }

  ChunkColumn Number(Vector& vector, size_t rows) {
    const bool constant = vector.GetVectorType() == VectorType::CONSTANT_VECTOR;
    if (KnowsDictionary(vector)) {
      const uint32_t* codes = DictionaryVector::SelVector(vector).data();
      for (size_t row = 0; row < rows; ++row) numbers_[row] = of_entries_[codes[row]];
    } else {
      NumberEach(vector, constant ? 1 : rows, numbers_.data());
    }
    return {{Keys::Form::kUint32, numbers_.data()}, nullptr, constant};
  }

  void Write(const int64_t* numbers, size_t rows, Vector& result) const {
    for (size_t row = 0; row < rows; ++row) {
      FlatVector::GetData<string_t>(result)[row] = texts_[numbers[row]];
      if (numbers[row] == 0) FlatVector::SetNull(result, row, true);
    }
  }

 private:
  static constexpr size_t kMostTexts = 16'000;
  static constexpr size_t kMostBytes = size_t{4} << 20;

  // Numbers the entries of a dictionary, if `vector` has one that is worth it.
  bool KnowsDictionary(Vector& vector) {
    if (vector.GetVectorType() != VectorType::DICTIONARY_VECTOR) return false;
    const std::string& id = DictionaryVector::DictionaryId(vector);
    if (id.empty() || !DictionaryVector::SelVector(vector).IsSet()) return false;
    if (id == dictionary_id_) return true;
    const size_t size = DictionaryVector::DictionarySize(vector).GetIndex();
    if (size > 4 * kZoneRows) return false;
    of_entries_.resize(size);
    NumberEach(DictionaryVector::Child(vector), size, of_entries_.data());
    dictionary_id_ = id;
    return true;
  }

  void NumberEach(Vector& vector, size_t rows, uint32_t* numbers) {
    duckdb::UnifiedVectorFormat format;
    vector.ToUnifiedFormat(rows, format);
    const auto* texts = format.GetData<string_t>();
    for (size_t row = 0; row < rows; ++row) {
      const size_t at = format.sel->get_index(row);
      numbers[row] = format.validity.RowIsValid(at) ? NumberOf(texts[at]) : 0;
    }
  }

  [[gnu::always_inline]] uint32_t NumberOf(const string_t& text) {
    uint32_t& place = Find(text);
    return place != 0 ? place : Insert(text, place);
  }

  uint32_t Insert(const string_t& text, uint32_t& place) {
    const uint32_t number = place = static_cast<uint32_t>(texts_.size());
    texts_.push_back(text.IsInlined() ? text : heap_.AddBlob(text));
    if (texts_.size() * 8 > table_.size()) {
      table_.assign(table_.size() * 2, 0);
      for (uint32_t i = 1; i < texts_.size(); ++i) Find(texts_[i]) = i;
    }
    return number;
  }

  static size_t Hash(const string_t& text) {
    if (!text.IsInlined()) return duckdb::Hash(text);
    const auto [head, tail] = std::bit_cast<std::array<uint64_t, 2>>(text);
    const auto product =
        static_cast<unsigned __int128>(head ^ 0x9e3779b97f4a7c15U) * (tail ^ 0xd6e8feb86659fd93U);
    return static_cast<size_t>(product ^ product >> 64) * 0x9e3779b97f4a7c15U >> 32;
  }

  [[gnu::always_inline]] uint32_t& Find(const string_t& text) {
    for (size_t at = Hash(text);; ++at) {
      uint32_t& place = table_[at & (table_.size() - 1)];
      if (place == 0 || texts_[place] == text) return place;
    }
  }

  duckdb::StringHeap heap_;
  std::vector<string_t> texts_;
  std::vector<uint32_t> table_;  // open addressing: the numbers of the texts, or 0
  std::string dictionary_id_;
  std::vector<uint32_t> of_entries_;
  std::array<uint32_t, kZoneRows> numbers_;
};

// One thread's subtotals.
class Subtotaller final : public duckdb::OperatorState {
 public:
  // Unless it `may_hold` rows back, it passes them all on.
  Subtotaller(const SubtotalSpec& spec, size_t expected_rows, bool may_hold,
              duckdb::ClientContext& context)
      : spec_(spec),
        may_hold_(may_hold),
        table_(spec.keys, spec.measures, expected_rows / Session::Of(context).threads,
               Session::Of(context).memory),
        columns_(spec.keys + spec.measures.size()) {
    for (size_t key = 0; key < spec.keys; ++key)
      texts_.emplace_back(duckdb::Allocator::Get(context));
  }

  OperatorResultType Take(DataChunk& input, DataChunk& output) {
    while (!draining_ || !Drain(output)) {
      const SubtotalTable::Outcome outcome = Add(input);
      if (outcome == SubtotalTable::Outcome::kDeclined) Pass(input, output);
      draining_ = outcome == SubtotalTable::Outcome::kDrainFirst;
      if (!draining_) return OperatorResultType::NEED_MORE_INPUT;
    }
    return OperatorResultType::HAVE_MORE_OUTPUT;
  }

  // False if there was nothing left.
  bool Drain(DataChunk& output) {
    output.SetCardinality(table_.Drain());
    for (size_t i = 0; output.size() > 0 && i < spec_.outputs.size(); ++i) {
      Write(spec_.outputs[i], output.size(), output.data[i]);
    }
    return output.size() > 0;
  }

 private:
  static bool IsText(const Vector& vector) {
    return vector.GetType().InternalType() == PhysicalType::VARCHAR;
  }

  SubtotalTable::Outcome Add(DataChunk& input) {
    if (!may_hold_ || table_.retired() || std::ranges::any_of(texts_, &TextNumbers::full)) {
      return SubtotalTable::Outcome::kDeclined;
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      Vector& vector = input.data[i];
      columns_[i] = i < spec_.keys && IsText(vector) ? texts_[i].Number(vector, input.size())
                                                     : View(vector, input.size());
    }
    const std::span<const ChunkColumn> all = columns_;
    return table_.Add(all.first(spec_.keys), all.subspan(spec_.keys), input.size());
  }

  void Pass(DataChunk& input, DataChunk& output) const {
    for (size_t i = 0; i < spec_.outputs.size(); ++i) {
      const auto [kind, index] = spec_.outputs[i];
      Vector& result = output.data[i];
      if (kind == Kind::kRowCount) {
        FlatVector::GetData<int64_t>(result)[0] = 1;
        result.SetVectorType(VectorType::CONSTANT_VECTOR);
      } else if (kind == Kind::kCount) {
        WritePresence(input.data[spec_.keys + index], input.size(), result);
      } else {
        result.Reference(input.data[kind == Kind::kKey ? index : spec_.keys + index]);
      }
    }
    output.SetCardinality(input.size());
  }

  void Write(SubtotalSpec::Output output, size_t rows, Vector& result) {
    auto* direct = reinterpret_cast<int64_t*>(result.GetData());
    if (output.kind == Kind::kRowCount) return table_.WriteRowCounts(direct);
    if (output.kind == Kind::kCount) return table_.WriteCounts(output.index, direct);
    duckdb::ValidityMask& validity = FlatVector::Validity(result);
    validity.Initialize(kZoneRows);
    const bool integer = IntegerForm(result.GetType().InternalType()) != Keys::Form::kNone;
    if (output.kind == Kind::kKey) {
      table_.WriteKeys(output.index, integers_.data(), validity.GetData());
    } else {
      table_.WriteValues(output.index, integer ? integers_.data() : direct, validity.GetData());
    }
    if (validity.CheckAllValid(rows)) validity.Reset();
    if (integer) WriteIntegers(integers_.data(), rows, result);
    if (IsText(result)) texts_[output.index].Write(integers_.data(), rows, result);
  }

  const SubtotalSpec& spec_;
  const bool may_hold_;
  SubtotalTable table_;
  std::deque<TextNumbers> texts_;  // one for each key
  std::vector<ChunkColumn> columns_;
  std::array<int64_t, kZoneRows> integers_;
  bool draining_ = false;
};

class PhysicalSubtotals final : public duckdb::PhysicalOperator {
 public:
  PhysicalSubtotals(duckdb::PhysicalPlan& plan, duckdb::vector<duckdb::LogicalType> output_types,
                    SubtotalSpec spec, size_t input_rows)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, std::move(output_types),
                         input_rows),
        spec_(std::move(spec)) {}

  bool ParallelOperator() const override { return true; }
  bool RequiresFinalExecute() const override { return true; }
  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext& context) const override {
    // When a LIMIT ends a pipeline early, DuckDB does not ask for what later operators hold.
    const bool limited =
        std::ranges::any_of(context.pipeline->GetOperators(), [](const auto& step) {
          return step.get().type == duckdb::PhysicalOperatorType::STREAMING_LIMIT;
        });
    return duckdb::make_uniq<Subtotaller>(spec_, estimated_cardinality, !limited, context.client);
  }

  OperatorResultType Execute(duckdb::ExecutionContext& /*context*/, DataChunk& input,
                             DataChunk& output, duckdb::GlobalOperatorState& /*shared*/,
                             duckdb::OperatorState& state) const override {
    Workers::GiveWay();  // the engine does not pause while this gives no rows
    return state.Cast<Subtotaller>().Take(input, output);
  }

  duckdb::OperatorFinalizeResultType FinalExecute(duckdb::ExecutionContext& /*context*/,
                                                  DataChunk& output,
                                                  duckdb::GlobalOperatorState& /*shared*/,
                                                  duckdb::OperatorState& state) const override {
    return state.Cast<Subtotaller>().Drain(output)
               ? duckdb::OperatorFinalizeResultType::HAVE_MORE_OUTPUT
               : duckdb::OperatorFinalizeResultType::FINISHED;
  }

 private:
  const SubtotalSpec spec_;
};

class LogicalSubtotals final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalSubtotals(SubtotalSpec spec, size_t table_index)
      : spec_(std::move(spec)), table_index_(table_index) {}

  duckdb::vector<duckdb::ColumnBinding> GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, spec_.outputs.size());
  }

  duckdb::PhysicalOperator& CreatePlan(duckdb::ClientContext& /*context*/,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    duckdb::PhysicalOperator& input = planner.CreatePlan(*children[0]);
    auto& subtotals = planner.Make<PhysicalSubtotals>(types, spec_, input.estimated_cardinality);
    subtotals.children.push_back(input);
    return subtotals;
  }

 protected:
  void ResolveTypes() override {
    for (const auto [kind, index] : spec_.outputs) {
      const bool counts = kind == Kind::kCount || kind == Kind::kRowCount;
      types.push_back(counts ? duckdb::LogicalType::BIGINT
                             : children[0]->types[kind == Kind::kKey ? index : spec_.keys + index]);
    }
  }

 private:
  const SubtotalSpec spec_;
  const size_t table_index_;
};

}  // namespace

bool CanBeSubtotalKey(const duckdb::LogicalType& type) {
  return type.InternalType() == PhysicalType::VARCHAR ||
         IntegerForm(type.InternalType()) != Keys::Form::kNone;
}

duckdb::unique_ptr<duckdb::LogicalOperator> MakeSubtotals(
    SubtotalSpec spec, size_t table_index, duckdb::unique_ptr<duckdb::LogicalOperator> input) {
  auto subtotals = duckdb::make_uniq<LogicalSubtotals>(std::move(spec), table_index);
  subtotals->AddChild(std::move(input));
  return subtotals;
}

}  // namespace tarn::engine
