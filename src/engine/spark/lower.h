// The planned typed tree as Spark SQL. A pure function, and the judge of which queries qualify.
#pragma once

#include <string>
#include <vector>

#include "sql/tree.h"

namespace tarn::engine::spark {

// Rows that the query reads under the name `view`, as the columns c0, c1... in their carrier types.
struct Input {
  std::string view;
  // A TableScan, or rows that the local engine must compute: those that a row policy lets through,
  // or many constant ones.
  sql::RelationPtr rows;
};

struct Query {
  // One SELECT of generated names and literals. Its first columns are the relation's.
  std::string sql;
  std::vector<Input> inputs;
};

// The names of the views start with `prefix`. It fails if anything is not on the allow-list, with a
// message such as "it uses the function FORMAT".
Result<Query> Lower(const sql::RelationPtr& relation, std::string_view prefix);

}  // namespace tarn::engine::spark
