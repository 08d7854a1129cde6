// What a card can do to the executor and the back end's host code, and a quiet
// run would not show.

#include "kernels/runtime/executor.h"

#include <cublasLt.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/runtime/device_description.h"
#include "kernels/testing/conformance.h"
#include "kernels/testing/conformance_cases.h"
#include "planner/plan.h"
#include "planner/testing/random_weights.h"

namespace tenon::kernels {
namespace {

using cuda::emulator::Card;
using cuda::emulator::LaunchRecord;

// cublasLtMatmul refuses these numbers of rows, though AlgoCheck takes them.
std::vector<int64_t> refused_rows;
int refusals = 0;

ir::Program SmallProgram(const Backend& backend) {
  planner::v1::PlanRequest request = planner::TensorCoreLayers();
  planner::GiveRandomWeights(*request.mutable_graph(), 0.3);
  *request.mutable_device() = DescribeDevice(backend.info());
  request.mutable_options()->set_max_sequences(4);
  request.mutable_options()->set_max_batch_tokens(32);
  return planner::Plan(request).value().program();
}

void Start(v1::Step& step, int slot, const std::vector<int>& pages) {
  v1::Step::Start& start = *step.add_starts();
  start.set_slot(slot);
  start.mutable_sampling()->set_top_logprobs(0);
  for (const int page : pages) {
    step.add_page_slots(slot);
    step.add_pages(page);
  }
}

void AddChunk(v1::Step& step, int slot, int position, int count) {
  step.add_slots(slot);
  step.add_first_positions(position);
  step.add_token_counts(count);
  step.add_samples(true);
  for (int i = 0; i < count; ++i) step.add_tokens((position + i) % 7);
}

v1::Step Prompt(int count) {
  v1::Step step;
  Start(step, /*slot=*/0, /*pages=*/{0, 1});
  AddChunk(step, /*slot=*/0, /*position=*/0, count);
  return step;
}

class CudaExecutorTest : public testing::Test {
 protected:
  ~CudaExecutorTest() override {
    Card::Locked()->observer = nullptr;
    Card::Locked()->TakeFault();
  }

  // Returns the log-probability of the step's last token.
  absl::StatusOr<float> Run(const v1::Step& step) {
    TENON_RETURN_IF_ERROR(executor_->Submit(step));
    TENON_ASSIGN_OR_RETURN(const v1::StepResult result, executor_->Collect());
    return result.logprobs().rbegin()->logprob();
  }

  // Returns how many of `steps` decoding steps were replayed from a graph.
  absl::StatusOr<int> CountReplays(int steps) {
    int replays = 0;
    Card::Locked()->observer = [&](const LaunchRecord& launch) {
      replays += launch.is_from_graph && launch.name.starts_with("Decode");
    };
    TENON_RETURN_IF_ERROR(Run(Prompt(3)).status());
    for (int i = 0; i < steps; ++i) {
      v1::Step step;
      AddChunk(step, /*slot=*/0, /*position=*/3 + i, /*count=*/1);
      TENON_RETURN_IF_ERROR(Run(step).status());
    }
    return replays;
  }

  const std::unique_ptr<Backend> backend_ =
      cuda::CreateCudaBackend(/*deterministic=*/false).value();
  const std::unique_ptr<Executor> executor_ =
      Executor::Create(SmallProgram(*backend_), *backend_).value();
};

TEST_F(CudaExecutorTest, AStepThatIsGivenUpKeepsItsPacketUntilItIsCopied) {
  TENON_ASSERT_OK_AND_ASSIGN(const float expected, Run(Prompt(5)));
  v1::Step given_up = Prompt(9);
  given_up.set_awaits_masks(true);
  TENON_ASSERT_OK(executor_->Submit(given_up));
  executor_->ForgetSequences();
  TENON_ASSERT_OK_AND_ASSIGN(const float actual, Run(Prompt(5)));
  EXPECT_EQ(actual, expected);
}

TEST_F(CudaExecutorTest, DecodingStepsAreReplayedFromTheSecondOn) {
  TENON_ASSERT_OK_AND_ASSIGN(const int replays, CountReplays(4));
  EXPECT_EQ(replays, 3);
}

TEST_F(CudaExecutorTest, WithNoMemoryForAGraphStepsAreLaunchedDirectly) {
  TENON_ASSERT_OK_AND_ASSIGN(const Memory taken,
                             backend_->Allocate(Card::Locked()->FreeBytes()));
  TENON_ASSERT_OK_AND_ASSIGN(const int replays, CountReplays(4));
  EXPECT_EQ(replays, 0);
}

// The scheduler shares a page as soon as a step that fills it has been formed.
TEST_F(CudaExecutorTest, ASequenceMayReadAPageThatAnotherEndsInTheSameStep) {
  TENON_ASSERT_OK(Run(Prompt(15)));
  v1::Step step;
  AddChunk(step, /*slot=*/0, /*position=*/15, /*count=*/1);
  Start(step, /*slot=*/1, /*pages=*/{0, 2});
  AddChunk(step, /*slot=*/1, /*position=*/16, /*count=*/1);
  TENON_ASSERT_OK_AND_ASSIGN(const float shared, Run(step));
  TENON_ASSERT_OK_AND_ASSIGN(const float alone, Run(Prompt(17)));
  EXPECT_NEAR(shared, alone, 0.01);
}

TEST(CudaMatMulTest, RowsThatAnAlgorithmRefusesAtLaunchGoInParts) {
  const std::vector<OpCase> cases = ConformanceCases();
  const auto named = [&](const char* name) {
    return *std::ranges::find(cases, name, &OpCase::name);
  };
  for (const bool deterministic : {false, true}) {
    const auto backend = cuda::CreateCudaBackend(deterministic).value();
    refused_rows = {101, 37, 6};
    refusals = 0;
    // 101 rows are 64 and 37, and those 32 and 5. The other has 6 and a bias.
    for (const char* name : {"MatMulManyBlocks", "MatMulSixRowsWholePanels"})
      TENON_EXPECT_OK(CheckConformance(*backend, DType::kBF16, named(name)));
    EXPECT_GE(refusals, 3);
    refused_rows.clear();
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

decltype(cublasLtMatmul) __real_cublasLtMatmul;

cublasStatus_t __wrap_cublasLtMatmul(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
    const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
    cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
    cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
    const cublasLtMatmulAlgo_t* algorithm, void* workspace,
    size_t workspace_bytes, cudaStream_t stream) {
  int64_t rows = 0;
  size_t written = 0;
  cublasLtMatrixLayoutGetAttribute(d_layout, CUBLASLT_MATRIX_LAYOUT_COLS, &rows,
                                   sizeof(rows), &written);
  if (std::ranges::count(refused_rows, rows) != 0) {
    ++refusals;
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  return __real_cublasLtMatmul(handle, operation, alpha, a, a_layout, b,
                               b_layout, beta, c, c_layout, d, d_layout,
                               algorithm, workspace, workspace_bytes, stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace tenon::kernels
