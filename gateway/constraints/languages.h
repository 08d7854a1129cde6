// Regular languages, with intersection and complement. A grammar has neither,
// but one string may have to fit a pattern, a format and a length at once.

#ifndef TENON_GATEWAY_CONSTRAINTS_LANGUAGES_H_
#define TENON_GATEWAY_CONSTRAINTS_LANGUAGES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "gateway/constraints/char_set.h"
#include "gateway/constraints/count.h"
#include "gateway/constraints/work_budget.h"

namespace tenon::gateway {

// A set of texts, as a number that its Languages gave out.
enum class Language : int32_t { kNothing, kEmptyText, kAnything };

// A pool of languages, which are built from the end of the text to its start.
// Those that are built alike have the same number, so following Next() from
// any of them walks a deterministic automaton (Brzozowski's construction).
class Languages {
 public:
  explicit Languages(WorkBudget& budget);
  Languages(const Languages&) = delete;
  Languages& operator=(const Languages&) = delete;

  // One of `chars`, or all of the valid UTF-8 `text`, and then `rest`.
  Language Step(const CharSet& chars, Language rest);
  Language Literal(std::string_view text, Language rest = Language::kEmptyText);
  Language Length(Count count);
  Language Or(const std::vector<Language>& parts);
  Language And(const std::vector<Language>& parts);
  Language Not(Language language);

  // A language that can be used in its own definition.
  Language Declare();
  void Define(Language declared, Language definition);

  // What `build` returned when `name` was first asked for. Built twice, a
  // language that has a loop would get two numbers, and so two sets of rules.
  Language Named(std::string_view name, absl::FunctionRef<Language()> build);

  // `rest` if no character of the whole text comes before it, or else nothing.
  // It counts as nothing until Begin() has said where the text begins.
  Language AtStart(Language rest);
  Language Begin(Language whole_text);

  struct Moves {
    bool accepts = false;  // Whether the text may end here.
    // Disjoint sets, each with what may follow one of its characters.
    std::vector<std::pair<CharSet, Language>> steps;
  };
  Moves Next(Language language) { return Next(language, /*at_start=*/false); }

  bool Matches(Language language, std::string_view text);

  // `language` as the And of a Length and a rest.
  std::pair<Count, Language> SplitLength(Language language);

  WorkBudget& budget() { return budget_; }

 private:
  enum class Kind { kStep, kLength, kOr, kAnd, kNot, kAtStart, kDeclared };
  struct Term {
    Kind kind;
    std::vector<Language> parts;
    CharSet chars;
    Count length;
    bool expanding = false;
  };
  struct Table {
    bool accepts = false;
    // What follows each character from this one to the next row's.
    std::vector<std::pair<int32_t, Language>> rows = {{0, Language::kNothing}};

    Language After(int32_t point) const;
  };

  Term& At(Language language) { return terms_[static_cast<int>(language)]; }
  Language Intern(Term term);
  Language Combine(Kind kind, const std::vector<Language>& parts);
  Moves Next(Language language, bool at_start);
  Table Expand(Language language, bool at_start, int depth);
  Table Merge(Kind kind, const std::vector<Table>& tables);

  WorkBudget& budget_;
  std::vector<Term> terms_;
  absl::flat_hash_map<std::vector<int32_t>, Language> numbers_;
  absl::flat_hash_map<std::string, Language> named_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_LANGUAGES_H_
