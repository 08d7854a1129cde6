#include "cli/plan_command.h"

#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "checkpoint/hub/checkpoint.h"
#include "cli/flags/flags.h"
#include "cli/flags/help_groups.h"
#include "cli/flags/model_list.h"
#include "cli/lora.h"
#include "cli/plan_cards.h"
#include "cli/plan_request.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "common/base/write_file.h"
#include "common/ir/ir.h"
#include "kernels/backends.h"
#include "kernels/cuda/device_info.h"
#include "kernels/exported/declarations.h"
#include "kernels/runtime/device_description.h"
#include "models/load_graph.h"
#include "planner/plan_device.h"
#include "planner/planner.pb.h"
#include "planner/report/capacity.h"
#include "planner/report/formats.h"
#include "planner/report/make_report.h"

namespace tenon::cli {
namespace {

struct PlanFlags {
  ModelList models;
  kernels::BackendOptions backend;
  std::optional<Card> card;
  bool json = false;
  std::string html_path;
};

// Here --device also names a card, which need not be in this machine.
void AddDeviceFlag(CLI::App& app, PlanFlags& flags) {
  app.remove_option(app.get_option("--device"));
  const std::string choices =
      "auto, cpu, cuda, reference, or a card: " + CardNames();
  app.add_option_function<std::string>(
         "--device",
         [&flags, choices](const std::string& given) {
           const std::string name = absl::AsciiStrToLower(given);
           flags.card = FindCard(name);
           if (flags.card) return;
           if (name != "auto" && name != "cpu" && name != "cuda" &&
               name != "reference") {
             throw CLI::ValidationError(
                 "--device",
                 absl::StrCat("'", given, "' is not known; it takes ", choices,
                              ". For another card, give --device cuda and its "
                              "free memory as --memory"));
           }
           flags.backend.device = name;
         },
         "What to plan for: " + choices)
      ->default_str(flags.backend.device);
}

// A stated budget is taken to be free, because the plan may be for another
// machine. For CUDA that is all there is to learn from a card.
absl::StatusOr<ir::DeviceDescription> ChooseDevice(
    const PlanFlags& flags, int64_t budget, std::vector<std::string>& notices) {
  if (flags.card) {
    return kernels::DescribeDevice(kernels::cuda::DescribeCard(
        std::string(flags.card->title), flags.card->FreeBytes()));
  }
  if (flags.backend.device == "cuda" && budget != 0) {
    return kernels::DescribeDevice(kernels::cuda::DescribeCard(
        absl::StrCat("any card with ", FormatByteSize(budget), " free"),
        budget));
  }
  const auto backend = kernels::CreateBackend(flags.backend);
  if (!backend.ok()) {
    return absl::Status(
        backend.status().code(),
        absl::StrCat(backend.status().message(),
                     " To plan for a card elsewhere, add --memory SIZE, or "
                     "name it, as in --device h100."));
  }
  ir::DeviceDescription device = kernels::DescribeDevice((*backend)->info());
  if (budget > device.free_bytes()) {
    notices.push_back(absl::StrCat("this device has only ",
                                   FormatByteSize(device.free_bytes()),
                                   " free, so it cannot serve this plan"));
    device.set_free_bytes(budget);
  }
  return device;
}

// Someone who asks about a card wants to know what would fit it instead.
absl::Status WithAlternatives(
    const absl::Status& refusal,
    const std::optional<planner::Capacity>& capacity) {
  if (!absl::IsResourceExhausted(refusal) || !capacity || !capacity->AnyFits())
    return refusal;
  return absl::ResourceExhaustedError(absl::StrCat(
      refusal.message(), "\n\n",
      absl::StripTrailingAsciiWhitespace(planner::FormatText(*capacity))));
}

absl::Status RunPlan(const PlanFlags& flags) {
  TENON_ASSIGN_OR_RETURN(ModelSet set, flags.models.Resolve());
  std::vector<std::string> notices;
  TENON_ASSIGN_OR_RETURN(const ir::DeviceDescription device,
                         ChooseDevice(flags, set.memory_bytes, notices));
  constexpr auto kFiles = checkpoint::CheckpointFiles::kWithoutWeights;
  for (ModelSettings& model : set.models) {
    TENON_ASSIGN_OR_RETURN(const checkpoint::ModelLocation location,
                           checkpoint::LocateModel(model.model, kFiles));
    model.SetLocation(location);
  }
  const auto read_graph = [&](const std::string& location,
                              const ModelSettings& model) {
    std::vector<std::string> own;
    absl::StatusOr<ir::Graph> graph =
        models::LoadGraphToPlan(location, own, model.load);
    for (const std::string& notice : own)
      notices.push_back(
          set.models.size() > 1
              ? absl::StrCat(model.api.served_model_name, ": ", notice)
              : notice);
    return graph;
  };
  TENON_ASSIGN_OR_RETURN(planner::v1::DevicePlanRequest request,
                         MakePlanRequest(set, kFiles, read_graph));
  TENON_RETURN_IF_ERROR(
      AddAdapters(set, /*kernels=*/nullptr, request).status());
  *request.mutable_device() = device;
  *request.mutable_operators() = kernels::exported::DeclareOperators();

  const auto capacity = [&] {
    return planner::PlanCapacity(request,
                                 flags.card ? flags.card->Bandwidth() : 0);
  };
  const absl::StatusOr<planner::v1::DevicePlan> plan =
      planner::PlanDevice(request);
  if (!plan.ok())
    return flags.card ? WithAlternatives(plan.status(), capacity())
                      : plan.status();
  planner::Report report = planner::MakeReport(request, *plan);
  report.capacity = capacity();
  report.notices.insert(report.notices.end(), notices.begin(), notices.end());
  if (!flags.html_path.empty()) {
    TENON_RETURN_IF_ERROR(
        WriteFile(flags.html_path, planner::FormatHtml(report)));
  }
  std::cout << (flags.json ? planner::FormatJson(report)
                           : planner::FormatText(report));
  return absl::OkStatus();
}

}  // namespace

Action AddPlanCommand(CLI::App& app) {
  const auto flags = std::make_shared<PlanFlags>();
  flags->models.Declare(app);
  AddBackendFlags(app, flags->backend);
  AddDeviceFlag(app, *flags);
  AddLoadingFlags(app, flags->models.defaults());
  AddLoraFlags(app, flags->models.defaults().lora);
  app.add_flag("--json", flags->json, "Print JSON instead of text");
  app.add_option("--html", flags->html_path,
                 "Also write a page with charts of the users and the arena")
      ->type_name("FILE");
  GroupHelpBySubject(app);
  app.footer(
      "With a card's name, or --device cuda and --memory, no GPU is needed.");
  return [flags] { return RunPlan(*flags); };
}

}  // namespace tenon::cli
