#include "models/load_graph.h"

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

absl::StatusOr<ir::Graph> LoadGraph(const std::string& folder) {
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
  TENON_ASSIGN_OR_RETURN(const auto weights, OpenStoredWeights(root, modules));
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

}  // namespace tenon::models
