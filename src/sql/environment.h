// What the analyzer asks of the world. Access checks and all I/O are behind this interface.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "sql/table.h"
#include "values/value.h"

namespace tarn::sql {

class Environment;
struct Function;

// A name split at its dots, those inside backticks too: {"project", "dataset", "table"}.
using Path = std::span<const std::string>;

// Either a table to scan or a view to expand.
struct TableBinding {
  TablePtr table;
  // Row policies: a BOOL over the table's columns, applied as a barrier Filter. Empty for none.
  std::string row_filter;
  // Masks: an expression over the table's columns that stands in for `schema[first]`.
  std::vector<std::pair<size_t, std::string>> masks;

  std::string view_name;  // for messages and cycles
  std::string view_query;
  std::vector<std::string> view_columns;  // names that override the query's, if any
  std::shared_ptr<Environment> view_environment;
};

struct Routine {
  enum class Kind { kScalar, kAggregate, kTable, kProcedure };
  enum class Mode { kIn, kOut, kInOut };
  struct Parameter {
    std::string name;
    std::optional<Type> type;  // absent: ANY TYPE
    bool table = false;        // TABLE<...>: `type` is a STRUCT of the columns it needs
    bool aggregated = true;    // false: NOT AGGREGATE
    Mode mode = Mode::kIn;
  };

  // Whoever finds a remote function for a statement fills in how that statement calls it.
  struct Remote {
    const Function* function = nullptr;
    std::shared_ptr<const void> bound;
    std::string options;  // the API's RemoteFunctionOptions
  };

  std::string name;
  Kind kind = Kind::kScalar;
  std::vector<Parameter> parameters;
  std::optional<Type> result;  // as declared; of a table function, a STRUCT of its columns
  bool javascript = false;
  std::optional<Remote> remote;
  std::string body;                    // an expression, a query, statements or JavaScript
  std::vector<std::string> libraries;  // JavaScript source that runs before the body
  // Where its body's names resolve. nullptr for a temporary one: the caller's, without variables.
  std::shared_ptr<Environment> environment;
};

// What APPENDS or CHANGES asks for. An absent time is the table's creation, or now.
struct ChangeRange {
  bool appends;
  std::optional<Timestamp> start;
  std::optional<Timestamp> end;
};

// Errors from here are passed on as they are, so that a missing table is `notFound`.
class Environment {
 public:
  virtual ~Environment() = default;

  // `as_of` is FOR SYSTEM_TIME AS OF.
  virtual Result<TableBinding> FindTable(Path path, std::optional<Timestamp> as_of) = 0;
  // The rows that have changed in a table, with the _CHANGE_ columns.
  virtual Result<TableBinding> FindChanges(Path /*path*/, const ChangeRange& /*range*/) {
    return QueryError("A table's change history cannot be read here");
  }
  // The table that a DML statement changes. It has a `row_id`.
  virtual Result<TablePtr> FindTarget(Path path) = 0;
  // A user-defined routine, or nullptr.
  virtual Result<std::shared_ptr<const Routine>> FindRoutine(Path path) = 0;

  // Names match in any letter case. Positions count the `?` of the whole text from 0.
  virtual std::optional<Value> FindParameter(std::string_view name) = 0;
  virtual std::optional<Value> FindParameter(size_t position) = 0;
  virtual std::optional<Value> FindVariable(std::string_view name) = 0;
  // Without the @@: "time_zone", "error.message".
  virtual std::optional<Value> FindSystemVariable(std::string_view name) = 0;

  virtual Timestamp Now() = 0;
  virtual std::string SessionUser() = 0;
  // Asks to use something that BigQuery refuses and Tarn takes by default. If this says yes, it
  // has noted `what` on the job. Under `--strict` it says no.
  virtual bool Tolerate(std::string_view what) = 0;
};

}  // namespace tarn::sql
