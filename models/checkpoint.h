#ifndef TENON_MODELS_CHECKPOINT_H_
#define TENON_MODELS_CHECKPOINT_H_

#include <string>

#include "absl/status/statusor.h"

namespace tenon::models {

enum class CheckpointFiles { kAll, kWithoutWeights };

// Returns the absolute path of the folder that holds a model's files.
//
// `model` is a local folder, a config.json or .safetensors file in one, or a
// name on the Hugging Face hub, `org/name[@revision]`. Of a hub model, the
// files that the standard cache lacks are downloaded into it, with progress on
// standard error. docs/models.md lists the environment variables.
//
// Of a .pt2 file, it returns the absolute path of the file itself.
//
// Errors:
//   InvalidArgument: `model` is malformed, or its weights are pickled.
//   NotFound: there is no such path, model or revision.
//   PermissionDenied: the model is private or gated.
//   Unavailable: files are missing and the hub cannot be reached.
//   DataLoss: a download does not match its checksum.
absl::StatusOr<std::string> LocateCheckpoint(const std::string& model,
                                             CheckpointFiles files);

}  // namespace tenon::models

#endif  // TENON_MODELS_CHECKPOINT_H_
