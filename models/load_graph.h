#ifndef TENON_MODELS_LOAD_GRAPH_H_
#define TENON_MODELS_LOAD_GRAPH_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "models/safetensors.h"

namespace tenon::models {

// Builds the graph of the checkpoint in `folder`, from its config.json, its
// sentence-transformers files and the headers of its safetensors files. The
// graph names each weight by file and offset. An error names the file, and the
// tensor or the configuration field at fault.
//
// Given a file instead of a folder, it imports that as a .pt2 archive.
absl::StatusOr<ir::Graph> LoadGraph(
    const std::string& folder,
    int64_t max_header_bytes = kMaxSafetensorsHeaderBytes);

// The same graph with weights of `dtype` that are in no file: it can be planned
// before they are downloaded, but not run.
absl::StatusOr<ir::Graph> LoadGraphWithoutWeights(const std::string& folder,
                                                  ir::DType dtype);

// The first if the weights are there, and otherwise the second, with the type
// that config.json states. If it states none, a notice says which was assumed.
absl::StatusOr<ir::Graph> LoadGraphToPlan(const std::string& folder,
                                          std::vector<std::string>& notices);

}  // namespace tenon::models

#endif  // TENON_MODELS_LOAD_GRAPH_H_
