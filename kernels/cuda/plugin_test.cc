// Loads the shared object itself, with every GPU hidden from it.

#include "kernels/api/plugin.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tenon::kernels::cuda {
namespace {

class PluginTest : public testing::Test {
 protected:
  void SetUp() override {
    setenv("CUDA_VISIBLE_DEVICES", "", /*replace=*/1);
    library_ = dlopen("kernels/cuda/libtenon_cuda.so", RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library_, nullptr) << dlerror();
  }

  void* library_ = nullptr;
};

TEST_F(PluginTest, SaysWhyThereIsNoDevice) {
  const auto create = reinterpret_cast<decltype(&TenonCreateBackend)>(
      dlsym(library_, "TenonCreateBackend"));
  ASSERT_NE(create, nullptr);
  absl::StatusOr<std::unique_ptr<Backend>> backend;
  create(/*deterministic=*/false, &backend);
  EXPECT_THAT(backend, FailsWith(absl::StatusCode::kUnavailable, "NVIDIA"));
}

TEST_F(PluginTest, KeepsItsOwnSymbolsToItself) {
  // The mangled name of CreateCudaBackend.
  EXPECT_EQ(dlsym(library_,
                  "_ZN5tenon7kernels4cuda17CreateCudaBackendEbRKNS1_6TuningE"),
            nullptr);
  EXPECT_EQ(dlsym(library_, "cudaMalloc"), nullptr);
}

}  // namespace

}  // namespace tenon::kernels::cuda
