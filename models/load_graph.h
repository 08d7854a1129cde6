#ifndef TENON_MODELS_LOAD_GRAPH_H_
#define TENON_MODELS_LOAD_GRAPH_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/ir.h"

namespace tenon::models {

// Builds the graph of the checkpoint in `folder`, from its config.json, its
// sentence-transformers files and the headers of its safetensors files. The
// graph names each weight by file and offset. An error names the file, and the
// tensor or the configuration field at fault.
//
// Given a file instead of a folder, it imports that as a .pt2 archive.
absl::StatusOr<ir::Graph> LoadGraph(const std::string& folder);

// The same graph with weights of `dtype` that are in no file: it can be planned
// before they are downloaded, but not run.
absl::StatusOr<ir::Graph> LoadGraphWithoutWeights(const std::string& folder,
                                                  ir::DType dtype);

}  // namespace tenon::models

#endif  // TENON_MODELS_LOAD_GRAPH_H_
