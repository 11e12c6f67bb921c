// Cuts the power, fails a sync and fills the disk at every step of commit, compaction and
// collection.
#include <sqlite3.h>
#include <unistd.h>

#include <thread>

#include "storage/faulty_file_system.h"
#include "storage/store_fixture.h"

namespace tarn::storage {
namespace {

using namespace tarn::testing;
using Step = FaultyFileSystem::Step;
using State = std::map<std::string, Ids>;

constexpr Micros kForever = std::numeric_limits<Micros>::max();

struct Action {
  std::function<Status(const Store&)> run;
  std::function<void(State&)> effect = [](State&) {};
};

std::vector<Action> Workload() {
  const auto insert = [](const Ids& ids, bool needs_file) {
    return Action{[=](const Store& store) { return store.Insert("t", ids, needs_file); },
                  [=](State& state) { state["t"].insert(ids.begin(), ids.end()); }};
  };
  const auto drop = [](const std::string& table) {
    return Action{[=](const Store& store) { return store.Commit(table, {.drop = true}); },
                  [=](State& state) { state[table].clear(); }};
  };
  const Action clone{[](const Store& store) {
                       return store.Commit("u",
                                           {.added = Must(store.tables->Latest("t"))->segments});
                     },
                     [](State& state) { state["u"].merge(Ids(state["t"])); }};
  const Action erase{
      [](const Store& store) { return store.Commit("t", Must(store.Deletion("t", 3))); },
      [](State& state) { std::erase_if(state["t"], [](int64_t id) { return id % 3 == 0; }); }};
  const Action compact{[](const Store& store) { return store.Compact("t"); }};
  const Action collect{[](const Store& store) { return store.Collect(kForever); }};
  return {insert({1, 600'000}, false),
          insert({2, 3, 700'001}, true),
          clone,
          insert({4, 6}, true),
          insert({5, 9}, true),
          erase,
          compact,
          collect,
          drop("u"),
          collect,
          insert({7}, false),
          drop("t"),
          collect,
          insert({8}, true)};
}

// The states that a restart may find: what was acknowledged, with or without what is in doubt.
struct Expectation {
  State acknowledged = {{"t", {}}, {"u", {}}};
  State attempted = acknowledged;
};

void ExpectRecovery(const FaultyFileSystem& files, const Expectation& expected,
                    std::mt19937& random) {
  for (const bool torn : {false, true}) {
    const ScratchFolder image;
    files.Crash(image.path, torn ? &random : nullptr);
    const auto local = MakeLocalFileSystem(false);
    const Clock clock;
    const Store store(*local, image.path, clock);
    const State found = {{"t", store.Read("t")}, {"u", store.Read("u")}};
    EXPECT_TRUE(found == expected.acknowledged || found == expected.attempted);
    store.ExpectIntact();
    for (const auto& [table, ids] : found) Must(store.Commit(table, {.drop = true}));
    Must(store.Collect(kForever));
    EXPECT_TRUE(store.SegmentFiles().empty()) << "a file was left behind";
  }
}

// Runs the workload, going on past failures until the store takes no more commits.
void RunWorkload(const Store& store, Expectation& expected) {
  for (const Action& action : Workload()) {
    action.effect(expected.attempted);
    const Status done = action.run(store);
    if (done.ok()) {
      expected.acknowledged = expected.attempted;
    } else if (done.error().message.find("until it has restarted") != std::string::npos) {
      EXPECT_FALSE(store.Insert("t", {11}, false).ok()) << "acknowledged after a failed sync";
      return;
    }
    expected.attempted = expected.acknowledged;
    EXPECT_EQ(store.Read("t"), expected.acknowledged["t"]);
  }
}

// Runs the workload once for each step that `arm` counts, with `fails` true from that step on.
// Returns how many steps there were.
int FailEachStep(bool lasting,
                 const std::function<void(FaultyFileSystem&, const std::function<bool()>&)>& arm) {
  std::mt19937 random = Seeded(1);
  for (int failing = 0;; ++failing) {
    SCOPED_TRACE(failing);
    const ScratchFolder folder;
    FaultyFileSystem files(folder.path);
    const Clock clock;
    const Store store(files, folder.path, clock);
    int steps = 0;
    arm(files, [&] { return lasting ? steps++ >= failing : steps++ == failing; });
    Expectation expected;
    RunWorkload(store, expected);
    arm(files, [] { return false; });
    if (steps <= failing) return failing;
    ExpectRecovery(files, expected, random);
  }
}

TEST(Faults, APowerCutAtAnyStepLosesNothingAcknowledged) {
  const ScratchFolder folder;
  FaultyFileSystem files(folder.path);
  Expectation expected;
  std::mt19937 random = Seeded(2);
  int steps = 0;
  files.before = [&](Step) {
    SCOPED_TRACE(++steps);
    ExpectRecovery(files, expected, random);
    return false;
  };
  const Clock clock;
  const Store store(files, folder.path, clock);
  RunWorkload(store, expected);
  files.before(Step::kSync);
  EXPECT_EQ(expected.acknowledged["t"], Ids{8});
  EXPECT_GT(steps, 40);
  RecordProperty("faults", steps);
}

TEST(Faults, AnyStepMayFailOnce) {
  const int steps = FailEachStep(false, [](FaultyFileSystem& files, const auto& fails) {
    files.before = [fails](Step) { return fails(); };
  });
  EXPECT_GT(steps, 30);
  RecordProperty("faults", steps);
}

// SQLite writes its log itself, so the full disk is put in the way of its system call too.
class FullDisk {
 public:
  FullDisk() { Replace(reinterpret_cast<sqlite3_syscall_ptr>(Write)); }
  ~FullDisk() { Replace(nullptr); }

  static inline std::function<bool()> is_full = [] { return false; };

 private:
  static void Replace(sqlite3_syscall_ptr call) {
    sqlite3_vfs* vfs = sqlite3_vfs_find(nullptr);
    for (const char* name : {"pwrite", "pwrite64"}) vfs->xSetSystemCall(vfs, name, call);
  }

  static ssize_t Write(int file, const void* bytes, size_t size, off_t offset) {
    if (!is_full()) return pwrite(file, bytes, size, offset);
    const ssize_t torn = pwrite(file, bytes, size / 2, offset);
    errno = ENOSPC;
    return torn < 0 ? torn : -1;
  }
};

TEST(Faults, TheDiskMayFillAtAnyWrite) {
  const FullDisk disk;
  for (const bool lasting : {false, true}) {
    const int steps = FailEachStep(lasting, [](FaultyFileSystem& files, const auto& fails) {
      FullDisk::is_full = fails;
      files.before = [fails](Step step) {
        return (step == Step::kAppend || step == Step::kCreate) && fails();
      };
    });
    EXPECT_GT(steps, 50);
    RecordProperty(lasting ? "lasting_faults" : "faults", steps);
  }
}

TEST(Faults, CommitsThatWaitShareOneSync) {
  constexpr int kCommits = 8;
  const ScratchFolder folder;
  FaultyFileSystem files(folder.path);
  const Clock clock;
  const Store store(files, folder.path, clock);
  Must(store.Insert("t", {1}, false));
  std::atomic<int> written = 0;
  int syncs = 0;
  files.before = [&](Step) {
    for (int seen = written; seen < kCommits; seen = written) written.wait(seen);
    ++syncs;
    return false;
  };
  std::vector<std::jthread> threads;
  for (int i = 0; i < kCommits; ++i) {
    threads.emplace_back([&, i] {
      Must(store.meta->Commit([&](WriteBatch& batch) {
        batch.Put(std::to_string(i), "");
        batch.OnCommit([&] {
          ++written;
          written.notify_all();
        });
        return Ok();
      }));
    });
  }
  threads.clear();
  EXPECT_LE(syncs, 2);
}

}  // namespace
}  // namespace tarn::storage
