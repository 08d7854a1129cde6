#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/log/initialize.h"
#include "kernels/cuda/tuning/sweep.h"

namespace {

constexpr char kUsage[] = R"(Usage: sweep TABLE.h [ENTRY...]

Checks and times the CUDA back end's tiles and splits on this machine's GPU, and
writes the best to TABLE.h, from which it starts if that exists. The build reads
kernels/cuda/tuning/table.h.
)";

}  // namespace

int main(int argc, char** argv) {
  absl::InitializeLog();
  if (argc < 2 || std::filesystem::path(argv[1]).extension() != ".h") {
    std::cerr << kUsage;
    return 2;
  }
  // `bazel run` starts it in another folder than the user's.
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  const std::filesystem::path table =
      std::filesystem::path(folder == nullptr ? "" : folder) / argv[1];
  const absl::StatusOr<int> failures = tenon::kernels::cuda::Sweep(
      {.table_path = table, .entries = {argv + 2, argv + argc}}, std::cout);
  if (!failures.ok()) {
    std::cerr << failures.status().message() << '\n';
    return EXIT_FAILURE;
  }
  std::cout << "\nSwept into " << table.string() << ". Failures: " << *failures
            << '\n';
  return *failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
