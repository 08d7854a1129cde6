#include "kernels/backend.h"

#include <memory>
#include <utility>
#include <vector>

#include "common/status.h"

namespace tenon::kernels {
namespace {

class KernelSequence : public Kernel {
 public:
  explicit KernelSequence(std::vector<std::unique_ptr<Kernel>> kernels)
      : kernels_(std::move(kernels)) {}

  absl::Status Launch(const StepShape& step) override {
    for (const std::unique_ptr<Kernel>& kernel : kernels_) {
      TENON_RETURN_IF_ERROR(kernel->Launch(step));
    }
    return absl::OkStatus();
  }

 private:
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<Kernel> Backend::Chain(
    std::vector<std::unique_ptr<Kernel>> kernels) {
  return std::make_unique<KernelSequence>(std::move(kernels));
}

}  // namespace tenon::kernels
