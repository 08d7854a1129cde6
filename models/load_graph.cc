#include "models/load_graph.h"

#include <filesystem>
#include <string>
#include <system_error>

#include "common/ir.h"
#include "common/status.h"
#include "models/architectures.h"
#include "models/config.h"
#include "models/pt2/import_archive.h"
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
  TENON_ASSIGN_OR_RETURN(const BuildFunction build, FindArchitecture(config));
  TENON_ASSIGN_OR_RETURN(const auto weights, OpenStoredWeights(root));
  return build(config, *weights);
}

}  // namespace tenon::models
