#include "models/weight_files.h"

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "models/safetensors.h"

namespace tenon::models {

namespace fs = std::filesystem;

absl::StatusOr<std::set<std::string>> ListWeightFiles(
    const std::string& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  if (error) return absl::ErrnoToStatus(error.value(), folder);

  std::set<std::string> files;
  if (names.contains(std::string(kWeightsFile))) {
    files.emplace(kWeightsFile);
    return files;
  }
  if (names.contains(std::string(kShardIndexFile))) {
    TENON_ASSIGN_OR_RETURN(const auto index,
                           ReadShardIndex(fs::path(folder) / kShardIndexFile));
    for (const auto& [tensor, shard] : index) files.insert(shard);
    return files;
  }

  bool has_pickles = false;
  for (const std::string& name : names) {
    if (name.ends_with(".safetensors")) files.insert(name);
    has_pickles |= name.starts_with("pytorch_model") || name.ends_with(".pt") ||
                   name.ends_with(".pth");
  }
  if (files.size() == 1) return files;
  if (files.empty() && has_pickles) return RefusePickles(folder);
  return absl::NotFoundError(absl::StrCat(folder, " has neither ", kWeightsFile,
                                          " nor ", kShardIndexFile));
}

absl::Status RefusePickles(std::string_view model, std::string_view revision) {
  std::string arguments = absl::StrCat("'", model, "'");
  if (!revision.empty()) {
    absl::StrAppend(&arguments, ", revision='", revision, "'");
  }
  return InvalidArgument(
      model,
      " has only pickled weights, which are unsafe to load; write a folder "
      "'converted' with safetensors by running: python -c \"import "
      "transformers as t; load = lambda c: c.from_pretrained(",
      arguments,
      "); [load(c).save_pretrained('converted') for c in (getattr(t, "
      "load(t.AutoConfig).architectures[0]), t.AutoTokenizer)]\"");
}

}  // namespace tenon::models
