// Sweeps on the emulator, with only the tiles that ship. :rehearsal has all.

#include "kernels/cuda/tuning/sweep.h"

#include <cstddef>
#include <cstring>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "common/base/input_file.h"
#include "common/base/write_file.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/cuda/tuning/entries.h"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(TableTest, IsWhatTheSweepWouldWrite) {
  const std::string table = ReadFile("kernels/cuda/tuning/table.h").value();
  const size_t card = table.find("swept on: ") + std::strlen("swept on: ");
  EXPECT_EQ(table, TableText(kTuned, table.substr(
                                         card, table.find('\n', card) - card)));
  EXPECT_THAT(table, Not(HasSubstr("Emulated")));
}

TEST(EntriesTest, EachFieldHasOneWhichChangesNothingElse) {
  std::set<size_t> covered;
  for (const Entry& entry : AllEntries()) {
    std::set<size_t> changed;
    for (const Tuning& candidate : entry.candidates_from({})) {
      int words[sizeof(Tuning) / sizeof(int)];
      std::memcpy(words, &candidate, sizeof(words));
      for (size_t i = 0; i < std::size(words); ++i) {
        if (words[i] != 0) changed.insert(i);
      }
    }
    for (const size_t word : changed)
      EXPECT_TRUE(covered.insert(word).second) << entry.name;
  }
  EXPECT_EQ(covered.size(), sizeof(Tuning) / sizeof(int));
}

TEST(WinnerTest, WeighsWorkloadsAlikeAndKeepsTheFirstInATie) {
  EXPECT_THAT(RelativeTimes({{10, 40, 5}, {1000, 1000, 500}}),
              ElementsAre(1, DoubleNear(2, 1e-9), DoubleNear(0.5, 1e-9)));
  EXPECT_EQ(Winner({1, 0.97, 0.9, 1.2}), 2);
  EXPECT_EQ(Winner({1, 0.995, 1.2}), 0);
}

class SweepTest : public testing::Test {
 protected:
  SweepTest() {
    start_.gated_max_rows = 16;
    TENON_EXPECT_OK(WriteFile(options_.table_path, TableText(start_, "none")));
  }
  ~SweepTest() override { emulator::Card::Locked()->modules.set_edit(nullptr); }

  // Plants a bug in our gated matmul, which gated_max_rows = 0 never launches.
  static void EditGatedMatMul(const std::string& from, const std::string& to) {
    emulator::Card::Locked()->modules.set_edit([=](std::string& ptx) {
      if (ptx.find("MultiplyAndGate") != std::string::npos)
        absl::StrReplaceAll({{from, to}}, &ptx);
    });
  }

  absl::StatusOr<int> Run(std::vector<std::string> entries) {
    options_.entries = std::move(entries);
    return Sweep(options_, report_);
  }
  std::string table() const { return ReadFile(options_.table_path).value(); }

  Tuning start_ = kTuned;
  SweepOptions options_ = {.table_path = testing::TempDir() + "table.h",
                           .seconds = 300};
  std::ostringstream report_;
};

TEST_F(SweepTest, EachKindOfWorkloadPassesItsChecks) {
  EXPECT_EQ(Run({"hopper_blocks", "gated_max_rows", "weight_only_max_rows",
                 "fp8_weight_only_max_rows", "expert_small_tile_rows"})
                .value(),
            0)
      << report_.str();
  EXPECT_THAT(table(), HasSubstr("swept on: Emulated H100"));
}

TEST_F(SweepTest, AWrongCandidateCannotWin) {
  EditGatedMatMul("add.f32", "sub.f32");
  EXPECT_EQ(Run({"gated_max_rows"}).value(), 3);
  EXPECT_THAT(report_.str(), HasSubstr("FAILED 16: GatedMatMulOneRow: output"));
  EXPECT_THAT(table(), HasSubstr(".gated_max_rows = 0,"));
}

TEST_F(SweepTest, AFaultCostsOnlyItsCandidate) {
  EditGatedMatMul("bar.sync 0;", "");
  EXPECT_EQ(Run({"gated_max_rows"}).value(), 3);
  EXPECT_THAT(report_.str(), HasSubstr("in MultiplyAndGate"));
  EXPECT_THAT(table(), HasSubstr(".gated_max_rows = 0,"));
}

TEST_F(SweepTest, SoDoesAHang) {
  EditGatedMatMul("bar.sync 0;", "{ again: bra again; }");
  options_.seconds = 2;
  Run({"gated_max_rows"}).value();
  EXPECT_THAT(report_.str(), AllOf(HasSubstr("FAILED 16: it hung for 2 s"),
                                   HasSubstr("FAILED 8: it hung")));
}

TEST_F(SweepTest, ATileThatTheBuildLacksCannotWin) {
  EXPECT_EQ(Run({"gated_tile"}).value(), kGatedTiles.size() - 1);
  EXPECT_EQ(table(), TableText(start_, "Emulated H100"));
}

TEST_F(SweepTest, GoesOnFromTheTableThatIsThere) {
  start_.decode_min_pages = kTuned.decode_min_pages == 2 ? 4 : 2;
  TENON_ASSERT_OK(WriteFile(options_.table_path, TableText(start_, "none")));
  EXPECT_EQ(Run({"gated_max_rows"}).value(), 0);
  EXPECT_EQ(ParseTable(table()).value().decode_min_pages,
            start_.decode_min_pages);
}

TEST_F(SweepTest, WritesNothingIfNoCandidateIsRight) {
  EditGatedMatMul("add.f32", "sub.f32");
  EXPECT_EQ(Run({"gated_tile"}).value(), kGatedTiles.size());
  EXPECT_EQ(table(), TableText(start_, "none"));
}

TEST_F(SweepTest, NamesTheCauseOfABadRequest) {
  EXPECT_THAT(Run({"gated_rows"}),
              FailsWith(absl::StatusCode::kInvalidArgument,
                        "no entry 'gated_rows'; it has hopper_tile_64, "));
  TENON_ASSERT_OK(WriteFile(options_.table_path, "another header"));
  EXPECT_THAT(Run({}),
              FailsWith(absl::StatusCode::kInvalidArgument, "is not a table"));
  EXPECT_EQ(table(), "another header");
  options_.table_path = "/no/such/folder/table.h";
  EXPECT_THAT(Run({"gated_max_rows"}),
              FailsWith(absl::StatusCode::kNotFound, "cannot write /no/such"));
}

TEST(RunTrialTest, ChecksEvenThePresentValueAtTheTimedShape) {
  // Rounding the activations to FP8 passes the cases, but not a strict bound.
  Entry entry = {.workloads = {QuantizedWorkload(48, {}, kFp8)},
                 .route = [](Tuning&) {}};
  std::vector<Tuning> candidates = {kTuned, kTuned};
  candidates[0].fp8_weight_only_max_rows = 32;
  candidates[1].fp8_weight_only_max_rows = 64;
  int last = kNoCandidate;
  const auto run = [&] {
    return RunTrial(entry, candidates, [&](int stage) { last = stage; });
  };
  TENON_EXPECT_OK(run());
  entry.workloads[0].max_error = 1e-4;
  EXPECT_THAT(run(), FailsWith(absl::StatusCode::kDataLoss, "--deterministic"));
  EXPECT_EQ(last, 0);
}

}  // namespace
}  // namespace tenon::kernels::cuda
