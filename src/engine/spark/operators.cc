// Logic, comparisons and conditionals. Spark takes NaN as equal to itself and above all numbers,
// and a STRUCT that holds NULL as equal to another.
#include <algorithm>

#include "engine/spark/functions.h"
#include "engine/spark/types.h"

namespace tarn::engine::spark {
namespace {

using enum TypeKind;

constexpr std::pair<std::string_view, std::string_view> kOrderings[] = {
    {"$less", "<"}, {"$less_or_equal", "<="}, {"$greater", ">"}, {"$greater_or_equal", ">="}};

constexpr std::pair<std::string_view, std::string_view> kTemplates[] = {
    {"$not", "NOT $0"},
    {"$is_null", "$0 IS NULL"},
    {"$is_true", "$0 <=> true"},
    {"$is_false", "$0 <=> false"},
    {"$is_distinct_from", "NOT ($0 <=> $1)"},
};

Term Connect(std::string_view op, Terms operands) {
  std::vector<std::string> parts;
  for (const Term& operand : operands) parts.push_back(operand.sql);
  return {BalancedSql(parts, op), kBool};
}

// Of scalars.
Term Relate(const Term& a, std::string_view op, const Term& b) {
  const bool plain = op == "=" ? ComparesPlainly(a, b) : !a.MayBeNan() && !b.MayBeNan();
  const std::string_view guard =
      plain ? "" : " AND (NOT (isnan($0) OR isnan($1)) OR $0 IS NULL OR $1 IS NULL)";
  return Apply(Format("$0 {} $1{}", op, guard), {{a, b}}, kBool);
}

Term Equal(const Term& a, const Term& b) {
  if (!a.type.Is(kStruct)) return Relate(a, "=", b);
  std::vector<Term> fields;
  for (size_t i = 0; i < a.type.fields().size(); ++i) {
    fields.push_back(Equal(Member({"$0", a.type}, i), Member({"$1", b.type}, i)));
  }
  return Apply(Connect("AND", fields).sql, {{a, b}}, kBool);
}

Term In(const Term& value, Terms items) {
  if (std::ranges::all_of(items, [&](const Term& item) { return ComparesPlainly(value, item); })) {
    return {Format("({} IN ({}))", value.sql, ListSql(items)), kBool};
  }
  std::vector<Term> matches;
  for (const Term& item : items) matches.push_back(Equal(value, item));
  return Connect("OR", matches);
}

Term InArray(Terms arguments) {
  // No subquery may stand in a lambda, so the value enters it as the element of an array.
  const Term match = Equal({"x", arguments[0].type}, {"e", arguments[1].type.element()});
  return Apply(Format("exists(array($0), x -> exists(coalesce($1, array()), e -> {}))", match.sql),
               arguments, kBool);
}

Term Case(Terms arguments, const Type& result) {
  std::string sql = "(CASE";
  double bound = arguments.back().bound;
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    sql += Format(" WHEN {} THEN {}", arguments[i].sql, arguments[i + 1].sql);
    bound = std::max(bound, arguments[i + 1].bound);
  }
  return Term(Format("{} ELSE {} END)", sql, arguments.back().sql), result).Bounded(bound);
}

// NULL beats NaN, which beats every other value.
Term Extreme(bool greatest, Terms arguments) {
  const std::string text =
      Format("CASE WHEN $0 IS NULL OR $1 IS NULL THEN NULL {} ELSE {}($0, $1) END",
             arguments[0].type.Is(kFloat64) ? "WHEN isnan($0) OR isnan($1) THEN double('nan')" : "",
             greatest ? "greatest" : "least");
  Term best = arguments[0];
  for (const Term& next : arguments.subspan(1)) best = Apply(text, {{best, next}}, best.type);
  return best;
}

std::optional<Term> LowerEquality(std::string_view name, Terms arguments, const Type& result) {
  const Term& first = arguments[0];
  if (first.type.Contains(kArray)) return std::nullopt;
  if (name == "$equal") return Equal(first, arguments[1]);
  if (name == "$not_equal") return Apply("NOT $0", Equal(first, arguments[1]), kBool);
  if (name == "$in") return In(first, arguments.subspan(1));
  if (name == "$in_array") return InArray(arguments);
  if (name != "NULLIF") return std::nullopt;
  const Term same = Equal({"$0", first.type}, {"$1", first.type});
  return Apply(Format("IF({}, NULL, $0)", same.sql), arguments, result).Bounded(first.bound);
}

}  // namespace

bool ComparesPlainly(const Term& a, const Term& b) {
  return a.type.fields().empty() && !(a.MayBeNan() && b.MayBeNan());
}

std::optional<Term> LowerOperator(std::string_view name, Terms arguments, const Type& result) {
  if (arguments.empty()) return std::nullopt;
  for (const auto& [known, text] : kTemplates) {
    if (name == known) return Apply(text, arguments, result);
  }
  for (const auto& [known, op] : kOrderings) {
    if (name == known) return Relate(arguments[0], op, arguments[1]);
  }
  if (name == "$between") {
    const auto operand = [&](size_t i) {
      return Term(Format("${}", i), arguments[i].type).Bounded(arguments[i].bound);
    };
    const Term sides[] = {Relate(operand(0), ">=", operand(1)),
                          Relate(operand(0), "<=", operand(2))};
    return Apply(Connect("AND", sides).sql, arguments, kBool);
  }
  if (name == "$and") return Connect("AND", arguments);
  if (name == "$or") return Connect("OR", arguments);
  if (name == "$case" || name == "IF") return Case(arguments, result);
  if (name == "COALESCE" || name == "IFNULL") {
    return Term(Format("coalesce({})", ListSql(arguments)), result)
        .Bounded(std::ranges::max(arguments, {}, &Term::bound).bound);
  }
  if (name == "GREATEST" || name == "LEAST") return Extreme(name == "GREATEST", arguments);
  return LowerEquality(name, arguments, result);
}

}  // namespace tarn::engine::spark
