#include "gateway/tokenizer/post_processor.h"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/sequence.h"

namespace tenon::gateway {
namespace {

// A template can repeat a list of ids, which would square the size of the file.
constexpr size_t kMaxIdsPerSide = 1024;

absl::Status AppendIds(JsonField list, std::vector<int32_t>& ids) {
  return list.ForEachElement([&](JsonField id) -> absl::Status {
    if (ids.size() == kMaxIdsPerSide) {
      return list.Invalid("makes the template add more than ", kMaxIdsPerSide,
                          " tokens on one side of the text");
    }
    TENON_ASSIGN_OR_RETURN(ids.emplace_back(), id.Integer(0, kMaxTokenId));
    return absl::OkStatus();
  });
}

absl::StatusOr<Framing> LoadTemplate(JsonField config) {
  Framing framing;
  int texts = 0;
  TENON_RETURN_IF_ERROR(
      config["single"].ForEachElement([&](JsonField piece) -> absl::Status {
        if (piece["Sequence"].present()) {
          ++texts;
          return absl::OkStatus();
        }
        TENON_ASSIGN_OR_RETURN(const std::string_view name,
                               piece["SpecialToken"]["id"].String());
        return AppendIds(config["special_tokens"][name]["ids"],
                         texts == 0 ? framing.before : framing.after);
      }));
  if (texts != 1) return config["single"].Invalid("must hold the text once");
  return framing;
}

absl::StatusOr<Framing> LoadStep(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::string_view type, config["type"].String());
  if (type == "ByteLevel") return Framing();  // It only adjusts offsets.
  if (type == "TemplateProcessing") return LoadTemplate(config);
  return Unsupported(config["type"], "ByteLevel, Sequence, TemplateProcessing");
}

}  // namespace

absl::StatusOr<Framing> LoadPostProcessor(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::vector<JsonField> steps,
                         ListSteps(config, "processors"));
  Framing framing;
  for (const JsonField& step : steps) {
    TENON_ASSIGN_OR_RETURN(const Framing outer, LoadStep(step));
    framing.before.insert(framing.before.begin(), outer.before.begin(),
                          outer.before.end());
    framing.after.insert(framing.after.end(), outer.after.begin(),
                         outer.after.end());
  }
  return framing;
}

}  // namespace tenon::gateway
