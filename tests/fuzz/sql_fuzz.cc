// A libFuzzer target for the SQL front end. Run it under `ulimit -s 262144`, as deep queries need
// the stack that the server's threads have.
#include <cstddef>
#include <cstdint>

#include "exercise_sql.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // What does not parse is kept too: the lexer and the parser are under test as well.
  (void)tarn::fuzz::ExerciseSql({reinterpret_cast<const char*>(data), size});
  return 0;
}
