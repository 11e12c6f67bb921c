// Logic, comparison and conditionals. Lowering gives most of these to the engine's own operators;
// the kernels serve constants, and the types that the engine compares differently.
#include <functional>
#include <unordered_set>

#include "sql/functions/families.h"
#include "values/comparison.h"
#include "values/row_kernel.h"

namespace tarn::sql {
namespace {

using Truth = std::optional<bool>;
using AnyCell = std::optional<Cell>;

// ---- Logic ----

// AND is decided by a false operand, and OR by a true one.
template <bool kDeciding>
Truth Connect(Truth a, Truth b) {
  if (a == kDeciding || b == kDeciding) return kDeciding;
  return a && b ? Truth(!kDeciding) : std::nullopt;
}

Truth TruthOf(Cell cell) { return cell.is_null() ? std::nullopt : Truth(cell.As<bool>()); }

template <bool kDeciding>
Truth ConnectAll(Rest operands) {
  Truth result = !kDeciding;
  for (size_t i = 0; i < operands.size(); ++i) {
    result = Connect<kDeciding>(result, TruthOf(operands[i]));
  }
  return result;
}

bool Not(bool value) { return !value; }
bool IsNull(AnyCell value) { return !value; }
bool IsTrue(Truth value) { return value == true; }
bool IsFalse(Truth value) { return value == false; }

// ---- Comparison ----

template <typename Relation>
bool RelateFloats(double a, double b) {
  return Relation()(a, b);
}

template <typename Relation>
Truth Relate(Cell a, Cell b) {
  if (a.is_null() || b.is_null()) return std::nullopt;
  if constexpr (std::is_same_v<Relation, std::equal_to<>>) {
    return Equals(a, b);
  } else if constexpr (std::is_same_v<Relation, std::not_equal_to<>>) {
    const Truth equal = Equals(a, b);
    return equal ? Truth(!*equal) : std::nullopt;
  } else {
    return !IsNan(a) && !IsNan(b) && Relation()(CompareForSorting(a, b), 0);
  }
}

template <typename Relation>
Result<Column> Comparison(const KernelCall& call) {
  return call.arguments[0].column->type.Is(TypeKind::kFloat64)
             ? RowKernel<RelateFloats<Relation>>(call)
             : RowKernel<Relate<Relation>>(call);
}

Truth Between(Rest arguments) {
  return Connect<false>(Relate<std::less_equal<>>(arguments[1], arguments[0]),
                        Relate<std::less_equal<>>(arguments[0], arguments[2]));
}

bool IsDistinctFrom(Rest pair) { return CompareForSorting(pair[0], pair[1]) != 0; }

// ---- IN ----

template <typename Items>
Truth IsAmong(Cell value, const Items& items, size_t first, size_t end) {
  Truth result = false;
  for (size_t i = first; i < end && result != true; ++i) {
    result = Connect<true>(result, Equals(value, items[i]));
  }
  return result;
}

Truth In(Rest arguments) { return IsAmong(arguments[0], arguments, 1, arguments.size()); }

Truth InArray(Rest arguments) {
  const Cell array = arguments[1];
  return array.is_null() ? false : IsAmong(arguments[0], array, 0, array.length());
}

// The elements of a constant array, hashed.
class ElementSet {
 public:
  explicit ElementSet(Cell array) {
    for (size_t i = 0; i < array.length(); ++i) {
      if (EqualsItself(array[i])) {
        keys_.insert(Key(array[i]));
      } else {
        irregular_.push_back(i);
      }
    }
  }

  Truth Contains(Cell value, Cell array) {
    if (value.is_null()) return std::nullopt;
    if (!EqualsItself(value)) return IsAmong(value, array, 0, array.length());
    if (keys_.contains(Key(value))) return true;
    for (const size_t index : irregular_) {
      if (!Equals(value, array[index])) return std::nullopt;
    }
    return false;
  }

 private:
  const std::string& Key(Cell cell) {
    key_.clear();
    AppendGroupKey(key_, cell);
    return key_;
  }

  std::unordered_set<std::string> keys_;
  std::vector<size_t> irregular_;  // those that hold NULL or NaN
  std::string key_;
};

// The set is kept between batches only while the array is the very same one, which an owned column
// guarantees and a lent one does not.
Result<Column> InArrayKernel(const KernelCall& call) {
  constexpr size_t kWorthHashing = 8;
  const KernelArgument& arrays = call.arguments[1];
  if (!arrays.constant() || call.rows < kWorthHashing || arrays[0].is_null() ||
      arrays[0].length() < kWorthHashing) {
    return RowKernel<InArray>(call);
  }
  if (call.state.empty() || call.state[1] != arrays.column->owner || !arrays.column->owner) {
    call.state = {std::make_shared<ElementSet>(arrays[0]),
                  std::const_pointer_cast<void>(arrays.column->owner)};
  }
  auto& elements = *static_cast<ElementSet*>(call.state[0].get());
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    TARN_CHECK(row_kernel::Write(out, elements.Contains(call.arguments[0][row], arrays[0])));
  }
  return out.Finish();
}

// ---- Conditionals ----

Cell Case(Rest arguments) {
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    if (TruthOf(arguments[i]) == true) return arguments[i + 1];
  }
  return arguments[arguments.size() - 1];
}

AnyCell Coalesce(Rest arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is_null()) return arguments[i];
  }
  return std::nullopt;
}

AnyCell NullIf(Cell value, AnyCell match) {
  return match && Equals(value, *match) == true ? std::nullopt : AnyCell(value);
}

// NULL beats NaN, which beats every other value.
template <typename Beats>
AnyCell Extreme(Rest arguments) {
  Cell best = arguments[0];
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Cell next = arguments[i];
    if (next.is_null()) return std::nullopt;
    if (IsNan(next) || Relate<Beats>(next, best) == true) best = next;
  }
  return best;
}

Result<Cell> Fail(std::optional<std::string_view> message) {
  return QueryError("{}", message.value_or("(null)"));
}

constexpr uint32_t kEquates = kNeedsEquality | kUsesCollation;
constexpr uint32_t kOrders = kNeedsOrder | kUsesCollation;
constexpr uint32_t kChooses = kConditional | kKeepsCollation;
constexpr std::string_view kRelation = "(T, T) -> BOOL";

constexpr Function kFunctions[] = {
    {"$and", "(BOOL, BOOL...) -> BOOL", RowKernel<ConnectAll<false>>},
    {"$or", "(BOOL, BOOL...) -> BOOL", RowKernel<ConnectAll<true>>},
    {"$not", "(BOOL) -> BOOL", RowKernel<Not>, 0, "NOT $0"},
    {"$is_null", "(ANY) -> BOOL", RowKernel<IsNull>, 0, "$0 IS NULL"},
    {"$is_true", "(BOOL) -> BOOL", RowKernel<IsTrue>, 0, "$0 IS NOT DISTINCT FROM true"},
    {"$is_false", "(BOOL) -> BOOL", RowKernel<IsFalse>, 0, "$0 IS NOT DISTINCT FROM false"},

    {"$equal", kRelation, Comparison<std::equal_to<>>, kEquates},
    {"$not_equal", kRelation, Comparison<std::not_equal_to<>>, kEquates},
    {"$less", kRelation, Comparison<std::less<>>, kOrders},
    {"$less_or_equal", kRelation, Comparison<std::less_equal<>>, kOrders},
    {"$greater", kRelation, Comparison<std::greater<>>, kOrders},
    {"$greater_or_equal", kRelation, Comparison<std::greater_equal<>>, kOrders},
    {"$is_distinct_from", kRelation, RowKernel<IsDistinctFrom>, kNeedsGrouping | kUsesCollation},
    {"$between", "(T, T, T) -> BOOL", RowKernel<Between>, kOrders},
    {"$in", "(T, T, T...) -> BOOL", RowKernel<In>, kEquates},
    {"$in_array", "(T, ARRAY<T>) -> BOOL", InArrayKernel, kEquates},

    // Any number of further pairs of a BOOL and a T may stand before the last argument.
    {"$case", "(BOOL, T, T) -> T", RowKernel<Case>, kChooses},
    {"IF", "(BOOL, T, T) -> T", RowKernel<Case>, kChooses},
    {"IFNULL", "(T, T) -> T", RowKernel<Coalesce>, kChooses},
    {"COALESCE", "(T, T...) -> T", RowKernel<Coalesce>, kChooses},
    {"NULLIF", "(T, T) -> T", RowKernel<NullIf>, kChooses | kEquates},
    {"GREATEST", "(T, T...) -> T", RowKernel<Extreme<std::greater<>>>, kOrders | kKeepsCollation},
    {"LEAST", "(T, T...) -> T", RowKernel<Extreme<std::less<>>>, kOrders | kKeepsCollation},
    // Like NULL, its result takes whatever type the context wants.
    {"ERROR", "(STRING) -> INT64", RowKernel<Fail>},
};

}  // namespace

std::span<const Function> OperatorFunctions() { return kFunctions; }

}  // namespace tarn::sql
