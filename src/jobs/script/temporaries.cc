#include "jobs/script/temporaries.h"

#include <algorithm>

#include "catalog/catalog.h"

namespace tarn::jobs {

Result<Temporaries> Temporaries::Of(Context& context) {
  Temporaries now;
  now.routines_ = context.session.temporary_routines;
  if (const auto& dataset = context.session.temporary_dataset) {
    TARN_TRY(auto tables, context.services.catalog.ListTables(catalog::Caller::Owner(), *dataset));
    now.tables_ = std::move(tables.items);
  }
  return now;
}

Status Temporaries::Restore(Context& context) const {
  catalog::Catalog& catalog = context.services.catalog;
  const auto holds = [](const Temporaries& state, const catalog::Table& table) {
    return std::ranges::any_of(state.tables_, [&](const catalog::Table& other) {
      return other.name == table.name && other.version->time == table.version->time;
    });
  };
  context.session.temporary_routines = routines_;
  TARN_TRY(const Temporaries now, Of(context));
  for (const catalog::Table& table : now.tables_) {
    if (!holds(*this, table)) TARN_CHECK(catalog.DeleteTable(catalog::Caller::Owner(), table.name));
  }
  for (const catalog::Table& table : tables_) {
    if (holds(now, table)) continue;
    TARN_CHECK(
        catalog.Commit(catalog::Caller::Owner(), {{.name = table.name,
                                                   .definition = *table.definition,
                                                   .edit = {.added = table.version->segments}}}));
  }
  return Ok();
}

}  // namespace tarn::jobs
