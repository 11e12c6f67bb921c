// What one job runs with, and what each of its statements gives back.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/json.h"
#include "catalog/access.h"
#include "catalog/names.h"
#include "jobs/rows.h"
#include "sql/environment.h"

namespace tarn::storage {
struct WriteBatch;
}

namespace tarn::jobs {

class Transaction;
namespace lineage {
struct Notes;
}

// What the statements of a script, or the jobs of a BigQuery session, share. One job uses it at
// a time. Map keys are lower case.
struct Session {
  // Empty unless the client asked for a session. Clearing it ends the session after this job.
  std::string id;
  // Holds the temporary tables. Made on first use, and dropped when the session ends.
  std::optional<catalog::DatasetName> temporary_dataset;
  std::map<std::string, std::shared_ptr<const sql::Routine>> temporary_routines;
  std::map<std::string, Value> variables;         // those now in scope
  std::map<std::string, Field> variable_limits;   // of those declared like STRING(3)
  std::map<std::string, Value> system_variables;  // those that have been set, without the @@
  std::shared_ptr<Transaction> transaction;       // the open one
  std::shared_ptr<lineage::Notes> lineage;        // made on first use
};

struct Parameters {
  std::map<std::string, Value> named;  // by lower-case name
  std::vector<Value> positional;
};

struct Cost {
  int64_t bytes_processed = 0;
  int64_t bytes_billed = 0;
  int64_t partitions_processed = 0;
  Micros cpu_time = 0;
  std::set<catalog::TableName> referenced_tables;

  void Add(const Cost& other);
};

struct Outcome {
  std::string statement_type;  // "SELECT", "CREATE_TABLE"; empty for a load, copy or extract
  // More members for the job's `statistics.query`, `.load`, `.copy` or `.extract`.
  JsonObject statistics;
  Cost cost;
  RowsPtr rows;                                   // a result; in a dry run, with no rows
  std::optional<catalog::TableName> destination;  // the table that it made or wrote
  std::vector<Error> warnings;                    // for `status.errors`, such as skipped rows
};

// The configuration of a Context that belongs to no job.
const JsonObject& NoConfiguration();

// Used by the job's own thread only.
struct Context {
  Services& services;
  catalog::Caller caller;
  std::string project;  // the job's
  std::string job_id;
  // Empty until the job names one or UseLocation settles it.
  std::string location;
  // `configuration.query`, `.load`, `.copy` or `.extract`.
  const JsonObject& configuration;
  bool dry_run = false;
  const Cancellation& cancellation;
  Session& session;
  Parameters parameters;
  // True while a script's statements run: the job's destination and cache are not theirs.
  bool in_script = false;
  // When the statement now running began, for CURRENT_TIMESTAMP.
  Micros statement_time = 0;
  // What the job's statements have billed so far.
  int64_t bytes_billed = 0;
  // Set once a row access policy applies. The plan's counts of rows are then not reported.
  bool reads_filtered_rows = false;
  // The columns that a mask applies to: the name of a sql::Table, and a position in its schema.
  std::set<std::pair<std::string, size_t>> masked_columns;
  // What Tarn took that BigQuery would refuse; shown on the job.
  std::set<std::string> tolerated;
  // The state of all that the job's names have resolved to, which its cached result depends on.
  // Absent once something rules the cache out.
  std::optional<std::string> dependencies = "";

  // Told when UseLocation settles `location`, so that a job that is still running can report it.
  std::function<void()> on_location;
  // Records a script's statement as the child job `id`. `script_statistics` is the
  // API's ScriptStatistics.
  std::function<void(const std::string& id, std::string_view sql, const Result<Outcome>& outcome,
                     Micros started, JsonObject script_statistics)>
      record_child;
  // Stages the job's success, or a script's progress, in the commit that makes its effect durable.
  std::function<void(storage::WriteBatch& batch, const Outcome& outcome)> stage_success;

  // A name of one to three parts, completed from the session's temporary tables (`_SESSION.t`
  // too) and then `@@dataset_project_id` and `@@dataset_id`, which hold the default dataset.
  Result<catalog::TableName> ResolveTable(sql::Path path) const;
  Result<catalog::DatasetName> ResolveDataset(sql::Path path) const;
  // The session's dataset of temporary tables, made if need be.
  Result<catalog::DatasetName> TemporaryDataset();
  // Call it for each dataset that the job touches: the first settles `location`, and one that is
  // elsewhere is `notFound`, as in BigQuery.
  Status UseLocation(const catalog::DatasetName& dataset);
  // See sql::Environment::Tolerate.
  bool Tolerate(std::string_view what);
};

// A Context for work outside any job: checking a definition, streaming rows, refreshing a view.
struct DetachedContext {
  DetachedContext(Services& services, catalog::Caller caller, std::string project);

  Cancellation cancellation;
  Session session;
  Context context;
};

}  // namespace tarn::jobs
