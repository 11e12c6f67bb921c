#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include "storage/backup.h"
#include "storage/store_fixture.h"

namespace tarn::storage {
namespace {

using namespace tarn::testing;
using enum TypeKind;

constexpr Micros kForever = std::numeric_limits<Micros>::max();

class StoreTest : public ::testing::Test {
 protected:
  void Restart(size_t memory = 1 << 30) {
    store_.reset();
    store_.emplace(*files_, folder_.path, clock_, memory);
  }

  VersionPtr Latest(const std::string& table) { return Must(store_->tables->Latest(table)); }

  // Stores the rows and reads them back after a restart.
  VersionPtr Stored(const Layout& layout, const Batch& rows) {
    Must(store_->Commit("t", {.truncate = true, .added = Must(store_->Write(layout, rows))}));
    Restart();
    return Latest("t");
  }

  size_t KeyCount() {
    size_t count = 0;
    Must(store_->meta->Scan("table.", "", [&](auto, auto) { return ++count > 0; }));
    return count;
  }

  ScratchFolder folder_;
  std::unique_ptr<FileSystem> files_ = MakeLocalFileSystem(false);
  Clock clock_;
  std::optional<Store> store_{std::in_place, *files_, folder_.path, clock_};
};

TEST_F(StoreTest, EveryTypeRoundTripsInlineAndInAFile) {
  std::vector<Type> types = AllTypes();
  types.push_back(Type::Struct({{"", kInt64}, {"", Type::Struct({})}}));
  const Schema schema = SchemaOf(types);
  for (const size_t rows : {1, 20, 700}) {
    const Batch batch = RandomBatch(schema, rows, 1);
    const VersionPtr version = Stored({schema}, batch);
    EXPECT_EQ(store_->SegmentFiles().size(), rows == 700 ? 1U : 0U);
    const Segment& segment = *version->segments.at(0).segment;
    for (size_t i = 0; i < schema.size(); ++i) {
      ExpectSame(Must(segment.Read(schema[i])).Flat(), batch.columns[i]);
      const ColumnStatistics expected = ComputeStatistics(batch.columns[i]);
      EXPECT_EQ(segment.Statistics(schema[i])->logical_bytes, expected.logical_bytes);
      ExpectSame(segment.Statistics(schema[i])->max.column(), expected.max.column());
    }
  }
}

TEST_F(StoreTest, TextWithFewValuesComesBackCoded) {
  const Schema schema = SchemaOf({kString});
  const Batch batch = RandomBatch(schema, 30'000, 2);
  const DecodedColumn read = Must(Stored({schema}, batch)->segments.at(0).segment->Read(schema[0]));
  EXPECT_TRUE(read.codes.has_value());
  EXPECT_EQ(read.values.size, Spellings(kString).size() + 1);
  ExpectSame(read.Flat(), batch.columns[0]);
}

TEST_F(StoreTest, ReadsFollowChangesOfTheSchema) {
  const Schema before = SchemaOf({kInt64, Type::Struct({{"a", kInt64}})});
  const Value seven = Value::Int64(7);
  const Batch batch{1, {seven.column(), Value::Nested(before[1].type, {&seven, 1}).column()}};
  const SegmentPtr segment = Stored({before}, batch)->segments.at(0).segment;
  const Schema after = SchemaOf(
      {kNumeric, Type::Struct({{"b", kString}, {"A", kInt64}}), kDate, Type::Array(kBool)});
  const auto read = [&](size_t i) { return Value(Must(segment->Read(after[i])).Flat()); };
  ExpectSame(read(0).column(), Must(ParseValue(kNumeric, "7")).column());
  ExpectSame(segment->Statistics(after[0])->min.column(), read(0).column());
  EXPECT_EQ(segment->Statistics(after[0])->logical_bytes, 16);
  EXPECT_TRUE(read(1).cell()[0].is_null());
  EXPECT_EQ(read(1).cell()[1].integer(), 7);
  EXPECT_TRUE(read(2).is_null());
  EXPECT_EQ(segment->Statistics(after[2])->null_count, 1);
  EXPECT_EQ(read(3).cell().length(), 0U);
}

TEST_F(StoreTest, RowsAreSplitByPartitionAndSortedWithin) {
  const Layout layout{SchemaOf({kDate, kString, kNumeric, kFloat64, kBool}),
                      {.kind = Partitioning::Kind::kTimeColumn, .unit = Partitioning::Unit::kMonth},
                      {1, 2, 3, 4}};
  std::set<std::string> partitions;
  size_t rows = 0;
  for (const VersionPtr version = Stored(layout, RandomBatch(layout.schema, 9000, 3));
       const LiveSegment& live : version->segments) {
    partitions.insert(live.segment->partition());
    rows += live.segment->rows();
    Column record{.type = Type::Struct({}), .size = live.segment->rows()};
    for (const size_t key : layout.clustering)
      record.children.push_back(Must(live.segment->Read(layout.schema[key])).Flat());
    for (size_t row = 1; row < record.size; ++row)
      ASSERT_LE(Compare({record, row - 1}, {record, row}), 0);
  }
  EXPECT_EQ(rows, 9000U);
  EXPECT_EQ(partitions,
            (std::set<std::string>{"196912", "203105", "__NULL__", "__UNPARTITIONED__"}));
  EXPECT_EQ(store_->SegmentFiles().size(), 1U);
}

TEST_F(StoreTest, AWriteLargerThanMemoryIsCutIntoSegments) {
  Restart(4 << 20);
  const Schema schema = SchemaOf({kInt64});
  const auto writer = store_->tables->NewWriter({.schema = schema, .clustering = {0}});
  const Batch batch{10'000, {Repeat(Value::Int64(1).cell(), 10'000)}};
  for (int i = 0; i < 60; ++i) Must(writer->Add(batch));
  size_t rows = 0;
  for (const LiveSegment& live : Must(writer->Finish())) rows += live.segment->rows();
  EXPECT_EQ(rows, 600'000U);
  EXPECT_EQ(store_->memory.used(), 0U);
  EXPECT_TRUE(store_->SegmentFiles().empty()) << "nothing committed it";
}

TEST_F(StoreTest, AnEditConflictsIfItsSegmentsChanged) {
  Must(store_->Insert("t", {2, 3, 4, 5}, false));
  const TableEdit late = Must(store_->Deletion("t", 3));
  Must(store_->Commit("t", Must(store_->Deletion("t", 2))));
  EXPECT_TRUE(store_->Commit("t", late).Is(Reason::kWriteConflict));
  EXPECT_EQ(store_->Read("t"), (Ids{3, 5}));
}

TEST_F(StoreTest, CompactionMergesAndGivesWay) {
  for (int64_t id = 1; id <= 9; ++id) Must(store_->Insert("t", {id}, false));
  EXPECT_EQ(store_->tables->TakeCompactionCandidates(), std::vector<std::string>{"t"});
  const VersionPtr stale = Latest("t");
  Must(store_->Commit("t", Must(store_->Deletion("t", 4))));
  Must(store_->tables->Compact("t", *stale, IdLayout()));
  const VersionPtr before = Latest("t");
  EXPECT_EQ(before->segments.size(), 9U);
  Must(store_->Compact("t"));
  EXPECT_EQ(Latest("t")->segments.size(), 1U);
  EXPECT_EQ(Latest("t")->time, before->time);
  EXPECT_EQ(store_->Read("t"), (Ids{1, 2, 3, 5, 6, 7, 9}));
}

TEST_F(StoreTest, AFileStaysWhileACloneOrAReaderHoldsIt) {
  Must(store_->Insert("t", {1, 2}, true));
  Must(store_->Commit("clone", {.added = Latest("t")->segments}));
  Must(store_->Commit("t", {.drop = true}));
  Restart();
  Must(store_->Collect(kForever));
  VersionPtr held = Latest("clone");
  Must(store_->Commit("clone", {.drop = true}));
  Must(store_->Collect(kForever));
  EXPECT_EQ(IdsOf(*held), (Ids{1, 2}));
  held = nullptr;
  Must(store_->Collect(kForever));
  EXPECT_TRUE(store_->SegmentFiles().empty());
  EXPECT_EQ(KeyCount(), 1U) << "only the next id is left";
}

TEST_F(StoreTest, DamageNamesTheFile) {
  Must(store_->Insert("t", {1, 2}, true));
  const std::string path = folder_.path + "/segments/" + store_->SegmentFiles().at(0);
  const std::string intact = Must(ReadWholeFile(*files_, path));
  for (size_t at = 0; at < intact.size() + 50; at += 50) {
    std::string bytes = intact;
    at < bytes.size() ? void(bytes[at] ^= 1) : bytes.pop_back();
    std::ofstream(path, std::ios::binary) << bytes;
    Restart();
    const auto read = Latest("t")->segments.at(0).segment->Read(IdLayout().schema[0]);
    ASSERT_TRUE(read.Is(Reason::kDataLoss));
    EXPECT_TRUE(read.error().message.starts_with(path)) << read.error().message;
    int reported = 0;
    Must(store_->tables->Verify([&](const Error&) { ++reported; }));
    EXPECT_EQ(reported, 1);
  }
}

TEST_F(StoreTest, DamageToInlineRowsNamesTheDatabase) {
  Must(store_->Insert("t", {0x1122334455667788}, false));
  store_.reset();
  const std::string path = folder_.path + "/meta.db";
  std::string bytes = Must(ReadWholeFile(*files_, path));
  for (size_t at = 0; (at = bytes.find("\x88\x77\x66\x55", at)) != bytes.npos;) bytes[at] = 0;
  std::ofstream(path, std::ios::binary) << bytes;
  Restart();
  EXPECT_TRUE(store_->tables->Latest("t").Is(Reason::kDataLoss));
  EXPECT_TRUE(store_->meta->Verify().error().message.starts_with(path));
}

TEST_F(StoreTest, ADirectoryIsRefusedIfBusyNewerOrSomeoneElses) {
  EXPECT_TRUE(DataDirectory::Open(*files_, folder_.path).Is(Reason::kResourceInUse));
  store_.reset();
  Must(ReplaceFile(*files_, folder_.path + "/FORMAT", "tarn 999\n"));
  EXPECT_NE(DataDirectory::Open(*files_, folder_.path).error().message.find("format 999"),
            std::string::npos);
  Must(files_->Remove(folder_.path + "/FORMAT"));
  EXPECT_TRUE(DataDirectory::Open(*files_, folder_.path).Is(Reason::kInvalid));
}

TEST_F(StoreTest, AgreesWithAPlainModel) {
  std::mt19937 random = Seeded(4);
  std::map<std::string, std::map<Micros, Ids>> model;
  Micros horizon = 0;
  const auto now = [&](const std::string& table) {
    return model[table].empty() ? Ids() : model[table].rbegin()->second;
  };
  for (int step = 0; step < 500; ++step) {
    const std::string table(1, "abc"[random() % 3]);
    const std::string other(1, "abc"[random() % 3]);
    Ids ids = now(table);
    const size_t action = random() % 20;
    if (action < 9) {
      const Ids added = {static_cast<int64_t>(random() % 1'200'000), step};
      Must(store_->Insert(table, added, action == 0));
      ids.insert(added.begin(), added.end());
    } else if (action < 11) {
      const auto divisor = static_cast<int64_t>(2 + random() % 5);
      Must(store_->Commit(table, Must(store_->Deletion(table, divisor))));
      std::erase_if(ids, [&](int64_t id) { return id % divisor == 0; });
    } else if (action == 11) {
      Must(store_->Commit(table, {.added = Latest(other)->segments}));
      ids.merge(now(other));
    } else if (action == 12) {
      Must(store_->Commit(table, {.truncated_partitions = {"0"}}));
      std::erase_if(ids, [](int64_t id) { return id < 500'000; });
    } else if (action == 13) {
      Must(store_->Commit(table, {.drop = true}));
      ids.clear();
    } else if (action < 18) {
      Must(store_->Compact(table));
    } else if (action == 18) {
      horizon = std::max(horizon, clock_.Now() - 40 * kHour);
      Must(store_->Collect(horizon));
    } else {
      Restart();
    }
    if (action <= 13) model[table][Latest(table)->time] = ids;
    clock_.Advance(kHour);
    ASSERT_EQ(store_->Read(table), ids) << "step " << step;

    const Micros past =
        std::max(horizon, clock_.Now() - static_cast<Micros>(random() % 60) * kHour);
    const auto after = model[other].upper_bound(past);
    const VersionPtr then = Must(store_->tables->At(other, past));
    ASSERT_EQ(then ? IdsOf(*then) : Ids(),
              after == model[other].begin() ? Ids() : std::prev(after)->second);
  }
  store_->ExpectIntact();
  for (const auto& [table, versions] : model) Must(store_->Commit(table, {.drop = true}));
  Must(store_->Collect(kForever));
  EXPECT_TRUE(store_->SegmentFiles().empty());
  EXPECT_EQ(KeyCount(), 1U);
}

TEST_F(StoreTest, WritersReadersAndUpkeepRunTogether) {
  constexpr int64_t kWriters = 3;
  constexpr int64_t kEach = 60;
  std::atomic<int64_t> writing = kWriters;
  {
    std::vector<std::jthread> threads;
    for (int64_t writer = 0; writer < kWriters; ++writer) {
      threads.emplace_back([&, writer] {
        for (int64_t i = 0; i < kEach; ++i)
          Must(store_->Insert("t", {writer * kEach + i}, i % 10 == 0));
        --writing;
      });
    }
    threads.emplace_back([&] {
      while (writing > 0) {
        Must(store_->Compact("t"));
        Must(store_->Collect(clock_.Now() - 5 * kMillisecond));
      }
    });
    for (size_t seen = 0; writing > 0;) {
      const VersionPtr recent = Must(store_->tables->At("t", clock_.Now() - 5 * kMillisecond));
      const size_t earlier = recent ? IdsOf(*recent).size() : 0;
      const size_t count = store_->Read("t").size();
      EXPECT_GE(count, std::max(std::exchange(seen, count), earlier));
    }
  }
  std::vector<int64_t> all(kWriters * kEach);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(store_->Read("t"), Ids(all.begin(), all.end()));
  store_->ExpectIntact();
}

TEST_F(StoreTest, ABackupUnderWritesRestoresToOneInstant) {
  const ScratchFolder backup;
  std::atomic<int64_t> acknowledged = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int64_t id = 0; id < 400 && !stop.stop_requested(); ++id) {
      Must(store_->Insert("t", {id}, true));
      acknowledged = id + 1;
      Must(store_->Compact("t"));
      Must(store_->Collect(kForever));
    }
  });
  for (int round = 0; round < 6; ++round) {
    const ScratchFolder restored;
    const int64_t before = acknowledged;
    Must(WriteBackup(*store_->directory, *store_->meta, backup.path));
    Must(RestoreBackup(backup.path, restored.path));
    const Store copy(*files_, restored.path, clock_);
    const Ids ids = copy.Read("t");
    EXPECT_GE(std::ssize(ids), before);
    EXPECT_TRUE(ids.empty() || *ids.rbegin() == std::ssize(ids) - 1);
    copy.ExpectIntact();
  }
}

TEST_F(StoreTest, ABackupCopiesOnlyWhatIsNewAndOverwritesNothingElse) {
  const ScratchFolder backup;
  const auto write = [&](const std::string& to) {
    return WriteBackup(*store_->directory, *store_->meta, to);
  };
  Must(store_->Insert("t", {1}, true));
  Must(write(backup.path));
  Must(store_->Insert("t", {2}, true));
  const BackupSummary second = Must(write(backup.path));
  EXPECT_EQ(std::pair(second.files, second.copied_files), std::pair(int64_t{3}, int64_t{2}));
  EXPECT_TRUE(write(backup.path + "/segments").Is(Reason::kInvalid));
  EXPECT_TRUE(write(folder_.path + "/inside").Is(Reason::kInvalid));
  EXPECT_TRUE(RestoreBackup(backup.path, folder_.path).Is(Reason::kResourceInUse));
  EXPECT_TRUE(DataDirectory::Open(*files_, backup.path).Is(Reason::kInvalid));
}

TEST(Partitioning, IdsAndBoundsAgree) {
  const Partitioning hourly{.kind = Partitioning::Kind::kTimeColumn,
                            .unit = Partitioning::Unit::kHour};
  EXPECT_EQ(PartitionOf(hourly, Value::Integer(kTimestamp, -1).cell()), "1969123123");
  EXPECT_EQ(PartitionBounds(hourly, kTimestamp, "1969123123"), std::pair(-kHour, int64_t{-1}));
  for (const char* id : {"1969123124", "19691231", "1959123123", "__NULL__", ""}) {
    EXPECT_FALSE(PartitionBounds(hourly, kTimestamp, id)) << id;
  }
  const Partitioning ranges{
      .kind = Partitioning::Kind::kIntegerRange, .start = -5, .end = 12, .interval = 10};
  EXPECT_EQ(PartitionOf(ranges, Value::Int64(4).cell()), "-5");
  EXPECT_EQ(PartitionOf(ranges, Value::Int64(12).cell()), kUnpartitioned);
  EXPECT_EQ(PartitionBounds(ranges, kInt64, "5"), std::pair(int64_t{5}, int64_t{11}));
  EXPECT_FALSE(PartitionBounds(ranges, kInt64, "6"));
}

TEST(RowSet, ComplementSkipsItsRows) {
  const RowSet set =
      Must(RowSet::Decode(RowSet().With(std::vector<uint32_t>{1, 4, 5, 9}).Encode()));
  std::vector<uint32_t> kept;
  set.Complement(3, 6, kept);
  EXPECT_EQ(kept, (std::vector<uint32_t>{0, 3, 4, 5}));
}

}  // namespace
}  // namespace tarn::storage
