#include "planner/budget.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/byte_size.h"
#include "common/checked_product.h"
#include "common/dtype.h"
#include "common/index.h"
#include "common/ir.h"
#include "common/status.h"
#include "common/step_buffers.h"
#include "planner/planner.pb.h"

namespace tenon::planner {
namespace {

// Pages, with the spare one, and page table entries have 32-bit numbers.
constexpr int64_t kMaxIndex = std::numeric_limits<int32_t>::max() - 1;

// The largest count from 1 to `limit` that fits, or 0. All counts below one
// that fits must fit too.
int64_t LargestFitting(int64_t limit, absl::FunctionRef<bool(int64_t)> fits) {
  int64_t low = 0;
  while (low < limit) {
    const int64_t middle = low + CeilDiv(limit - low, 2);
    if (fits(middle)) {
      low = middle;
    } else {
      limit = middle - 1;
    }
  }
  return low;
}

// What the choices of a context length and a number of pages cost.
class Costs {
 public:
  Costs(const ir::Program& program, int64_t alignment)
      : program_(program), alignment_(alignment) {}

  // A size beyond any budget is cut short, and still beyond any budget.
  int64_t CacheBytes(const ir::KvCache& cache, int64_t pages) const {
    const absl::StatusOr<int64_t> bytes = CheckedProduct(
        {pages + 1, 2, program_.limits().page_size(), cache.num_kv_heads(),
         cache.head_size(), SizeOf(static_cast<DType>(cache.dtype()))});
    return RoundUp(bytes.value_or(kMaxProduct + 1), alignment_);
  }

  int64_t KvBytes(int64_t pages) const {
    int64_t bytes = 0;
    for (const ir::KvCache& cache : program_.kv_caches()) {
      bytes += CacheBytes(cache, pages);
    }
    return bytes;
  }

  int64_t StepBytes(int64_t context_pages, int64_t pages) const {
    const ir::StepLimits& limits = program_.limits();
    return StepRegion(
               limits.max_batch_tokens(), limits.max_sequences(), context_pages,
               {.num_pages = program_.has_adjusted_logits() ? pages : 0,
                .page_size = limits.page_size()},
               program_.takes_masks() ? MaskWords(limits.vocabulary_size()) : 0)
        .bytes();
  }

  int64_t Total(int64_t context_pages, int64_t pages) const {
    const ir::MemoryPlan& memory = program_.memory();
    return memory.weight_bytes() + memory.arena_bytes() +
           memory.workspace_bytes() + memory.reserve_bytes() +
           StepBytes(context_pages, pages) + KvBytes(pages);
  }

  // Says where the bytes go with one sequence of `context_pages`.
  std::string Explain(int64_t context_pages) const {
    const ir::MemoryPlan& memory = program_.memory();
    return absl::StrCat(
        FormatByteSize(Total(context_pages, context_pages)), " (weights ",
        FormatByteSize(memory.weight_bytes()), ", activations ",
        FormatByteSize(memory.arena_bytes()), ", workspace ",
        FormatByteSize(memory.workspace_bytes()), ", step buffers ",
        FormatByteSize(StepBytes(context_pages, context_pages)), ", KV cache ",
        FormatByteSize(KvBytes(context_pages)), ", reserve ",
        FormatByteSize(memory.reserve_bytes()), ")");
  }

 private:
  const ir::Program& program_;
  int64_t alignment_;
};

// Returns the notice if it shortens the context.
absl::StatusOr<std::optional<std::string>> FitContext(
    const Costs& costs, const v1::PlanOptions& options, int64_t budget,
    ir::StepLimits& limits) {
  const int64_t wanted_length = limits.max_sequence_length();
  const int64_t wanted_pages = CeilDiv(wanted_length, limits.page_size());
  const int64_t fitting_pages = LargestFitting(
      wanted_pages,
      [&](int64_t pages) { return costs.Total(pages, pages) <= budget; });
  if (fitting_pages == wanted_pages) return std::nullopt;

  const bool is_stated = options.memory_bytes() != 0;
  const std::string shortage =
      absl::StrCat(is_stated ? ", but the budget is " : ", but the device has ",
                   FormatByteSize(budget), is_stated ? "" : " free");
  const std::string more_memory = is_stated ? "raise --memory" : "free memory";
  if (fitting_pages == 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the model needs at least ", costs.Explain(1), shortage,
                     "; ", more_memory,
                     ", lower --max-batch-tokens or --max-batch-size, or keep "
                     "float32 weights in 16 bits with --dtype"));
  }
  const int64_t fitting_length = fitting_pages * limits.page_size();
  const std::string problem =
      absl::StrCat("a context of ", wanted_length, " tokens needs ",
                   costs.Explain(wanted_pages), shortage);
  if (options.max_sequence_length() != 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat(problem, "; lower --max-model-len to ", fitting_length,
                     ", or ", more_memory));
  }
  limits.set_max_sequence_length(fitting_length);
  return absl::StrCat("the context is shortened to ", fitting_length,
                      " tokens: ", problem, "; for more, ", more_memory);
}

// Every slot at full length, or for an encoder all that one step can fill.
int64_t MostUsefulPages(const ir::StepLimits& limits, int64_t context_pages) {
  const int64_t sequences = limits.max_sequences();
  if (limits.vector_size() == 0) return sequences * context_pages;
  // A sequence's first token takes a page, and each page_size more take
  // another.
  return std::min(
      sequences * context_pages,
      sequences + (limits.max_batch_tokens() - sequences) / limits.page_size());
}

}  // namespace

absl::StatusOr<std::optional<std::string>> SpendBudget(
    const ir::DeviceDescription& device, const v1::PlanOptions& options,
    ir::Program& program) {
  TENON_ASSIGN_OR_RETURN(const int64_t budget, ChooseBudget(device, options));
  const bool is_stated = options.memory_bytes() != 0;
  ir::MemoryPlan& memory = *program.mutable_memory();
  memory.set_budget_bytes(budget);
  memory.set_workspace_bytes(device.workspace_bytes());
  memory.set_reserve_bytes(device.reserve_bytes());

  const Costs costs(program, device.alignment());
  ir::StepLimits& limits = *program.mutable_limits();
  TENON_ASSIGN_OR_RETURN(std::optional<std::string> notice,
                         FitContext(costs, options, budget, limits));
  const int64_t context_pages =
      CeilDiv(int64_t{limits.max_sequence_length()}, limits.page_size());
  if ((limits.max_sequences() + 1) * context_pages > kMaxIndex) {
    return InvalidArgument(
        "the page tables of ", limits.max_sequences(), " sequences of ",
        limits.max_sequence_length(),
        " tokens are too large; lower --max-batch-size or --max-model-len");
  }

  const int64_t kv_cap = !is_stated && device.default_kv_cache_bytes() != 0
                             ? device.default_kv_cache_bytes()
                             : budget;
  const int64_t num_pages =
      std::max(context_pages,
               LargestFitting(
                   MostUsefulPages(limits, context_pages), [&](int64_t pages) {
                     return costs.KvBytes(pages) <= kv_cap &&
                            costs.Total(context_pages, pages) <= budget;
                   }));
  limits.set_num_pages(num_pages);
  memory.set_step_bytes(costs.StepBytes(context_pages, num_pages));
  int64_t offset = 0;
  for (ir::KvCache& cache : *program.mutable_kv_caches()) {
    cache.set_offset(offset);
    offset += costs.CacheBytes(cache, num_pages);
  }
  memory.set_kv_cache_bytes(offset);
  return notice;
}

absl::StatusOr<int64_t> ChooseBudget(const ir::DeviceDescription& device,
                                     const v1::PlanOptions& options) {
  if (options.memory_bytes() > device.free_bytes()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the budget is ", FormatByteSize(options.memory_bytes()),
        ", but the device has only ", FormatByteSize(device.free_bytes()),
        " free; lower --memory, or leave it out"));
  }
  return options.memory_bytes() != 0 ? options.memory_bytes()
                                     : device.free_bytes();
}

}  // namespace tenon::planner
