#include "api/transfer/camel_body.h"

#include "jobs/metadata/camel_case.h"

namespace tarn::api {
namespace {

JsonObject Respelled(const JsonObject& object) {
  JsonObject respelled;
  for (const auto& [key, value] : object) {
    const bool nested = value.is_object() && key != "params" && key != "labels";
    respelled[jobs::CamelCase(key)] = nested ? Json(Respelled(value.get_object())) : value;
  }
  return respelled;
}

}  // namespace

Result<JsonObject> CamelBody(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  return Respelled(body);
}

}  // namespace tarn::api
