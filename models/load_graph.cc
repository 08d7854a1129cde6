#include "models/load_graph.h"

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "common/ir.h"
#include "common/status.h"
#include "models/architectures.h"
#include "models/assumed_weights.h"
#include "models/config.h"
#include "models/pt2/import_archive.h"
#include "models/sentence_transformer.h"
#include "models/stored_weights.h"
#include "models/weight_files.h"

namespace tenon::models {
namespace {

ir::DType StatedDType(Config& config, std::vector<std::string>& notices) {
  const char* key = config.Has("dtype") ? "dtype" : "torch_dtype";
  if (!config.Has(key)) {
    notices.emplace_back(
        "config.json states no dtype, so the weights are taken as float32");
  }
  const std::string name = config.Text(key, "float32");
  if (name == "bfloat16") return ir::DTYPE_BF16;
  if (name == "float16") return ir::DTYPE_F16;
  if (name != "float32") {
    config.Refuse(key, "is not float32, float16 or bfloat16");
  }
  return ir::DTYPE_F32;
}

}  // namespace

absl::StatusOr<ir::Graph> LoadGraph(const std::string& folder,
                                    int64_t max_header_bytes) {
  // The process that reads the weights may have another working folder.
  std::error_code error;
  const std::filesystem::path root = std::filesystem::canonical(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), folder);
  if (!std::filesystem::is_directory(root, error)) {
    return pt2::ImportArchive(root);
  }

  TENON_ASSIGN_OR_RETURN(Config config, Config::Read(root / kConfigFile));
  TENON_ASSIGN_OR_RETURN(const auto embedder, ReadEmbedder(root));
  TENON_ASSIGN_OR_RETURN(const BuildFunction build,
                         FindArchitecture(config, embedder));
  std::vector<std::string> modules;
  if (embedder) {
    for (const auto& dense : embedder->dense) modules.push_back(dense.folder);
  }
  TENON_ASSIGN_OR_RETURN(const auto weights,
                         OpenStoredWeights(root, modules, max_header_bytes));
  return build(config, *weights);
}

absl::StatusOr<ir::Graph> LoadGraphWithoutWeights(const std::string& folder,
                                                  ir::DType dtype) {
  TENON_ASSIGN_OR_RETURN(
      Config config, Config::Read(std::filesystem::path(folder) / kConfigFile));
  TENON_ASSIGN_OR_RETURN(const auto embedder, ReadEmbedder(folder));
  TENON_ASSIGN_OR_RETURN(const BuildFunction build,
                         FindArchitecture(config, embedder));
  return build(config, AssumedWeights(dtype));
}

absl::StatusOr<ir::Graph> LoadGraphToPlan(const std::string& folder,
                                          std::vector<std::string>& notices) {
  absl::StatusOr<ir::Graph> stored = LoadGraph(folder);
  if (!absl::IsNotFound(stored.status())) return stored;
  const std::filesystem::path root = folder;
  TENON_ASSIGN_OR_RETURN(Config config, Config::Read(root / kConfigFile));
  const ir::DType dtype = StatedDType(config, notices);
  TENON_RETURN_IF_ERROR(config.status());
  return LoadGraphWithoutWeights(folder, dtype);
}

}  // namespace tenon::models
