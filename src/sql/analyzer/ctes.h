// WITH and WITH RECURSIVE.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// A name for a query's rows, in a chain of those that can be seen from a place.
struct CteBinding {
  std::string name;
  int id = 0;
  CteBinding* previous = nullptr;
  Output shape;
  // Under WITH RECURSIVE, called at each reference: it resolves the CTE if that is still to do.
  std::function<Status(SourceLocation at)> prepare;
};

// A new reference to the CTE called `name`, if one can be seen from `scope`.
Result<std::optional<Output>> ReferToCte(const Scope& scope, std::string_view name,
                                         SourceLocation at);

// The CTEs of one query.
class WithClause {
 public:
  explicit WithClause(const Source& source);

  // Resolves the CTEs of `with`, which see those of `scope` but none of its columns. Gives the
  // chain with them added, which is valid while this lives.
  Result<CteBinding*> Define(const ast::With& with, const Scope& scope);
  // `body` under the CTEs that it uses, directly or through others.
  RelationPtr Around(RelationPtr body);

 private:
  struct Entry {
    enum class State : uint8_t { kWaiting, kBase, kStep, kDone };

    CteBinding binding;
    const ast::Cte& syntax;
    CteBinding* visible = nullptr;
    State state = State::kWaiting;
    Cte cte{};
    std::vector<int> references;  // the ids of the CTEs that it reads
  };

  Status Prepare(Entry& entry, SourceLocation at);
  Status Resolve(Entry& entry, bool recursive);
  Status ResolveUnion(Entry& entry, const Scope& scope, const ast::SetOperation& operation);

  const Source& source_;
  size_t first_reference_;
  std::list<Entry> entries_;
  std::vector<const Entry*> resolved_;  // each after those that it reads
  const Entry* current_ = nullptr;
};

}  // namespace tarn::sql
