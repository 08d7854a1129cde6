#include "gateway/tools/answer_parser.h"

#include <string>
#include <string_view>
#include <vector>

namespace tenon::gateway {

std::vector<std::string_view> AnswerForm::Markers() const {
  std::vector<std::string_view> markers;
  if (thinking != Thinking::kOver) markers = {kThinkStart, kThinkEnd};
  // <|python_tag|> is not needed to find a call.
  if (tools != nullptr && call_format == CallFormat::kHermes) {
    markers.insert(markers.end(), {kCallStart, kCallEnd});
  }
  return markers;
}

AnswerParser::AnswerParser(const AnswerForm& form)
    : tools_(form.tools), splitter_(form.thinking) {
  if (tools_ != nullptr) calls_.emplace(form.call_format, *tools_);
}

void AnswerParser::Add(std::string_view text, AnswerParts& parts) {
  std::string answer;
  splitter_.Add(text, parts.reasoning, answer);
  ParseAnswer(answer, parts);
}

void AnswerParser::Finish(AnswerParts& parts) {
  std::string answer;
  splitter_.Finish(parts.reasoning, answer);
  ParseAnswer(answer, parts);
  if (calls_) calls_->Finish(parts.content);
}

void AnswerParser::ParseAnswer(std::string_view text, AnswerParts& parts) {
  if (calls_) {
    calls_->Add(text, parts.content, parts.calls);
  } else {
    parts.content += text;
  }
}

}  // namespace tenon::gateway
