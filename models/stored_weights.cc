#include "models/stored_weights.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "common/ir.h"
#include "common/mapped_file.h"
#include "common/status.h"
#include "models/safetensors.h"
#include "models/weight_files.h"
#include "models/weight_source.h"

namespace tenon::models {
namespace {

absl::StatusOr<ir::DType> ToFloatType(std::string_view dtype) {
  if (dtype == "F32") return ir::DTYPE_F32;
  if (dtype == "F16") return ir::DTYPE_F16;
  if (dtype == "BF16") return ir::DTYPE_BF16;
  return InvalidArgument("its type is ", dtype, ", not F32, F16 or BF16");
}

class StoredWeights : public WeightSource {
 public:
  // `origin` is where a missing tensor is said to be missing.
  explicit StoredWeights(std::string origin) : origin_(std::move(origin)) {}

  absl::Status AddFile(const std::string& path, const std::string& prefix,
                       int64_t max_header_bytes) {
    TENON_ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
    const std::string_view contents = file.contents();
    files_.push_back(std::move(file));
    const absl::StatusOr<SafetensorsHeader> header =
        ParseSafetensors(contents, max_header_bytes);
    TENON_RETURN_IF_ERROR(WithContext(header.status(), path));
    for (const auto& [name, entry] : *header) {
      const auto [other, is_new] =
          tensors_.try_emplace(prefix + name, path, entry,
                               contents.substr(entry.offset, entry.bytes));
      if (!is_new) {
        return InvalidArgument(path, ": tensor '", name, "' is also in ",
                               other->second.path);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ir::StoredTensor> Find(
      std::string_view name, absl::Span<const int64_t> shape) const override {
    if (!Has(name)) {
      return InvalidArgument(origin_, ": tensor '", name, "' is missing");
    }
    const Tensor& tensor = tensors_.find(name)->second;
    const std::string context =
        absl::StrCat(tensor.path, ": tensor '", name, "'");
    const absl::StatusOr<ir::DType> dtype = ToFloatType(tensor.entry.dtype);
    TENON_RETURN_IF_ERROR(WithContext(dtype.status(), context));
    if (tensor.entry.shape != shape) {
      return InvalidArgument(context, ": its shape is [",
                             absl::StrJoin(tensor.entry.shape, ", "), "], but ",
                             kConfigFile, " calls for [",
                             absl::StrJoin(shape, ", "), "]");
    }
    ir::StoredTensor stored;
    stored.set_name(name);
    stored.set_path(tensor.path);
    stored.set_offset(tensor.entry.offset);
    stored.set_dtype(*dtype);
    stored.mutable_shape()->Assign(shape.begin(), shape.end());
    return stored;
  }

  bool Has(std::string_view name) const override {
    return tensors_.contains(name);
  }

  bool Differ(std::string_view a, std::string_view b) const override {
    return Has(a) && Has(b) &&
           tensors_.find(a)->second.data != tensors_.find(b)->second.data;
  }

 private:
  struct Tensor {
    std::string path;
    SafetensorsEntry entry;
    std::string_view data;
  };

  std::string origin_;
  std::vector<MappedFile> files_;
  std::map<std::string, Tensor, std::less<>> tensors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WeightSource>> OpenStoredWeights(
    const std::string& folder, const std::vector<std::string>& modules,
    int64_t max_header_bytes) {
  TENON_ASSIGN_OR_RETURN(const auto files, ListWeightFiles(folder));
  const std::filesystem::path root = folder;
  auto weights = std::make_unique<StoredWeights>(
      root / (files.size() == 1 ? *files.begin() : kShardIndexFile));
  for (const std::string& file : files) {
    TENON_RETURN_IF_ERROR(weights->AddFile(root / file, "", max_header_bytes));
  }
  for (const std::string& module : modules) {
    const absl::Status status = weights->AddFile(
        root / module / kWeightsFile, module + "/", max_header_bytes);
    if (absl::IsNotFound(status)) {
      return InvalidArgument(
          status.message(),
          "; if the module's weights are pickled, write them again with "
          "SentenceTransformer(MODEL).save('converted')");
    }
    TENON_RETURN_IF_ERROR(status);
  }
  return weights;
}

}  // namespace tenon::models
