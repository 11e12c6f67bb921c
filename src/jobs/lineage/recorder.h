// Noting where a statement's data comes from and goes. A statement does so before it commits, and
// the note counts only if it succeeds. A dry run notes nothing.
#pragma once

#include <span>

#include "jobs/job_record.h"
#include "jobs/lineage/flow.h"
#include "sql/statement.h"

namespace tarn::jobs::lineage {

// The rows of `relation` become the columns `schema` of the entity `target`.
void NoteQuery(Context& context, const sql::RelationPtr& relation, const Schema& schema,
               const std::string& target);
void NoteMutation(Context& context, const sql::Mutation& mutation);
// In these two, the columns `schema` pass to the target under their own names.
void NoteCopy(Context& context, const catalog::TableName& source, const Schema& schema,
              const std::string& target);
void NoteFiles(Context& context, std::span<const std::string> uris, const Schema& schema,
               const catalog::TableName& target);

// The lineage to store with `job`, the statement now running, if it is about to succeed.
std::vector<Process> IfSuccessful(const Context& context, const JobRecord& job);
// The lineage to store now that it has ended. Data that passed through a temporary table is linked
// to where it came from, and what a transaction moved is given when it commits.
std::vector<Process> EndStatement(Context& context, const JobRecord& job,
                                  const Result<Outcome>& outcome);

}  // namespace tarn::jobs::lineage
