#include "gateway/openai/output_format.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "common/json.h"
#include "common/status.h"
#include "gateway/constraints/ebnf.h"
#include "gateway/constraints/schema_grammar.h"
#include "gateway/constraints/text_grammar.h"
#include "gateway/openai/format_cache.h"
#include "gateway/text/ordered_json.h"
#include "gateway/text/utf8.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway::openai {
namespace {

constexpr std::string_view kResponseFormat = "response_format";
constexpr std::string_view kStructuredOutputs = "structured_outputs";
constexpr size_t kMaxSchemaValues = 200'000;
// The limits on a body do not reach into its strings.
constexpr size_t kMaxSchemaStringBytes = 1 << 20;

// Each reader returns an expression of `grammar`, or "" for a free answer.
using Expression = absl::StatusOr<std::string>;

Expression AddAnyObject(std::string_view path, Grammar& grammar) {
  return AddSchema(OrderedJson(true), path, SchemaRoot::kObject, grammar);
}

Expression ReadResponseFormat(JsonField format, const OrderedJson& ordered,
                              Grammar& grammar) {
  if (!format.present()) return "";
  if (!format.is_object()) return format.Invalid("must be an object");
  TENON_ASSIGN_OR_RETURN(const std::string_view type, format["type"].String());
  if (type != "json_schema") {
    if (type != "text" && type != "json_object") {
      return format["type"].Invalid(
          "is ", Quote(type),
          ", but must be 'text', 'json_object' or 'json_schema'");
    }
    for (const char* misplaced : {"schema", "json_schema"}) {
      if (!format[misplaced].present()) continue;
      return format[misplaced].Invalid(
          "would not be enforced; use the type 'json_schema', with the schema "
          "in 'json_schema.schema'");
    }
    return type == "text" ? "" : AddAnyObject(kResponseFormat, grammar);
  }
  if (const JsonField schema = format["json_schema"]["schema"];
      !schema.present()) {
    return schema.Invalid("must be a JSON schema");
  }
  return AddSchema(ordered[kResponseFormat]["json_schema"]["schema"],
                   "response_format.json_schema.schema", SchemaRoot::kAnyValue,
                   grammar);
}

// vLLM takes a schema, or a string that holds one.
Expression ReadJson(JsonField field, const OrderedJson& ordered,
                    Grammar& grammar) {
  const auto add = [&](const OrderedJson& schema) {
    return AddSchema(schema, "structured_outputs.json", SchemaRoot::kAnyValue,
                     grammar);
  };
  if (!field.is_string()) {
    return add(ordered[kStructuredOutputs]["json"]);
  }
  const std::string_view text = *field.String();
  if (text.size() > kMaxSchemaStringBytes) {
    return field.Invalid("is longer than ", kMaxSchemaStringBytes, " bytes");
  }
  if (const absl::Status parsed = ParseJson(text).status(); !parsed.ok()) {
    return field.Invalid("does not hold JSON: ", parsed.message());
  }
  return add(ParseOrderedJson(text));
}

Expression ReadChoices(JsonField field, Grammar& grammar) {
  std::vector<std::string_view> choices;
  TENON_RETURN_IF_ERROR(
      field.ForEachElement([&](JsonField choice) -> absl::Status {
        TENON_ASSIGN_OR_RETURN(choices.emplace_back(), choice.String());
        return absl::OkStatus();
      }));
  if (choices.empty()) return field.Invalid("is empty");
  return AddChoices(choices, "structured_outputs.choice", grammar);
}

Expression ReadKind(std::string_view kind, JsonField field,
                    const OrderedJson& ordered, Grammar& grammar) {
  if (kind == "json") return ReadJson(field, ordered, grammar);
  if (kind == "choice") return ReadChoices(field, grammar);
  if (kind == "regex") {
    TENON_ASSIGN_OR_RETURN(const std::string_view pattern, field.String());
    return AddRegex(pattern, "structured_outputs.regex", grammar);
  }
  if (kind == "json_object") {
    TENON_ASSIGN_OR_RETURN(const bool wanted, field.Bool());
    return wanted ? AddAnyObject(kStructuredOutputs, grammar) : "";
  }
  // White space is never free here. vLLM's other switches are off by default.
  if (kind == "disable_any_whitespace" ||
      (kind.starts_with("disable_") && field.Equals("false"))) {
    return "";
  }
  return field.Invalid(
      "is not supported; give 'json', 'json_object', 'regex' or 'choice'");
}

Expression ReadStructuredOutputs(JsonField outputs, const OrderedJson& ordered,
                                 Grammar& grammar) {
  std::string chosen;
  if (!outputs.present()) return chosen;
  TENON_RETURN_IF_ERROR(outputs.ForEachMember(
      [&](std::string_view kind, JsonField field) -> absl::Status {
        if (!field.present()) return absl::OkStatus();
        TENON_ASSIGN_OR_RETURN(const std::string expression,
                               ReadKind(kind, field, ordered, grammar));
        if (!chosen.empty() && !expression.empty()) {
          return outputs.Invalid("has more than one kind of constraint");
        }
        chosen += expression;
        return absl::OkStatus();
      }));
  return chosen;
}

}  // namespace

absl::StatusOr<OrderedJson> ParseBodyInOrder(JsonField body,
                                             std::string_view body_text) {
  for (const JsonField field :
       {body[kResponseFormat], body[kStructuredOutputs], body["tools"]}) {
    if (field.HasMoreValuesThan(kMaxSchemaValues)) {
      return field.Invalid("is too complex: it has more than ",
                           kMaxSchemaValues, " JSON values");
    }
  }
  return ParseOrderedJson(body_text);
}

absl::Status RefuseStopStrings(JsonField body, std::string_view field) {
  const JsonField stop = body["stop"];
  if (!stop.is_string() && !stop.at(0).present()) return absl::OkStatus();
  return stop.Invalid("cannot be combined with '", field,
                      "', whose answer it could cut short");
}

absl::StatusOr<std::optional<OutputFormat>> ReadOutputFormat(
    JsonField body, const OrderedJson& ordered, Grammar& grammar) {
  const JsonField outputs = body[kStructuredOutputs];
  TENON_ASSIGN_OR_RETURN(
      const std::string by_format,
      ReadResponseFormat(body[kResponseFormat], ordered, grammar));
  TENON_ASSIGN_OR_RETURN(const std::string by_outputs,
                         ReadStructuredOutputs(outputs, ordered, grammar));
  if (by_format.empty() && by_outputs.empty()) return std::nullopt;
  if (!by_format.empty() && !by_outputs.empty()) {
    return outputs.Invalid("cannot be combined with 'response_format'");
  }
  const std::string_view field =
      by_format.empty() ? kStructuredOutputs : kResponseFormat;
  TENON_RETURN_IF_ERROR(RefuseStopStrings(body, field));
  return OutputFormat{by_format + by_outputs, field};
}

absl::StatusOr<std::optional<FormatRules>> ReadFormatRules(
    JsonField body, const OrderedJson& ordered) {
  static absl::NoDestructor<FormatCache> cache;
  std::string key;
  for (const std::string_view field : {kResponseFormat, kStructuredOutputs}) {
    if (body[field].present())
      absl::StrAppend(&key, field, ordered[field].dump());
  }
  if (key.empty()) return std::nullopt;
  if (std::optional<FormatRules> known = cache->Find(key)) {
    TENON_RETURN_IF_ERROR(RefuseStopStrings(body, known->format.field));
    return known;
  }
  Grammar grammar;
  TENON_ASSIGN_OR_RETURN(const std::optional<OutputFormat> format,
                         ReadOutputFormat(body, ordered, grammar));
  if (!format) return std::nullopt;
  FormatRules written = {*format, grammar.Text()};
  cache->Add(key, written);
  return written;
}

absl::StatusOr<std::optional<Constraint>> ReadOutputConstraint(
    JsonField body, std::string_view body_text) {
  if (!body[kResponseFormat].present() && !body[kStructuredOutputs].present()) {
    return std::nullopt;
  }
  TENON_ASSIGN_OR_RETURN(const OrderedJson ordered,
                         ParseBodyInOrder(body, body_text));
  TENON_ASSIGN_OR_RETURN(const std::optional<FormatRules> written,
                         ReadFormatRules(body, ordered));
  if (!written) return std::nullopt;
  const auto& [format, rules] = *written;
  return Constraint{
      .grammar = absl::StrCat("root ::= ", format.expression, "\n", rules),
      .field = std::string(format.field)};
}

}  // namespace tenon::gateway::openai
