#include "media/text/regex.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "media/text/regex_parser.h"

namespace inferry::media {
namespace {

using regex::Instruction;
using regex::kNone;
using regex::Op;
using regex::Program;

constexpr uint32_t kUnset = UINT32_MAX;
constexpr size_t kMostVisits = size_t{1} << 31;
constexpr size_t kMostTrail = size_t{1} << 25;
// A linear match takes about one step for each instruction and character. The rest lets short texts do anything.
constexpr int64_t kStepsPerInstruction = 8;
constexpr int64_t kFreeSteps = int64_t{1} << 25;

// The characters that a match can begin with, and perhaps some more.
class Openers {
 public:
  explicit Openers(const Program& program) {
    std::vector<bool> seen(program.code.size());
    for (std::vector<int32_t> pending = {0}; !pending.empty();) {
      const int32_t at = pending.back();
      pending.pop_back();
      if (seen[at]) continue;
      seen[at] = true;
      const auto [op, a, b] = program.code[at];
      if (op == Op::character) {
        low_bytes_.set(a & 0xFF);
      } else if (op == Op::set) {
        for (char32_t character = 0; is_ascii(character); ++character) {
          if (program.sets[a].contains(character)) low_bytes_.set(character);
        }
        beyond_ascii_ = true;
      } else if (op == Op::accept || op == Op::same_text || op == Op::atomic) {
        low_bytes_.set();
      } else {
        const bool jumps = op == Op::fork || op == Op::jump || op == Op::look || op == Op::look_not;
        pending.push_back(at + (jumps ? a : 1));
        if (op == Op::fork || op == Op::end_turn) pending.push_back(at + b);
      }
    }
  }

  bool may_include(char32_t character) const {
    return low_bytes_[character & 0xFFU] || (beyond_ascii_ && !is_ascii(character));
  }

 private:
  std::bitset<256> low_bytes_;
  bool beyond_ascii_ = false;
};

// Finds one match after another. What it learns of dead ends holds for the whole text.
class Matcher {
 public:
  Matcher(const Program& program, const Openers& openers, std::u32string_view text)
      : program_(program),
        openers_(openers),
        text_(text),
        registers_(program.registers),
        steps_left_(kFreeSteps + kStepsPerInstruction * std::ssize(program.code) * std::ssize(text)) {
    const uint64_t visits = (uint64_t{text.size()} + 1) * program.joins;
    if (visits > std::min(kMostVisits, visited_.max_size())) give_up();
    visited_.resize(visits);
  }

  bool find_next() {
    std::ranges::fill(registers_, kUnset);
    trail_.clear();
    // The last match went through joins here that were no dead ends.
    std::fill_n(visited_.begin() + int64_t{from_} * program_.joins, program_.joins, false);
    for (uint32_t start = from_; start <= text_.size(); ++start) {
      if (start < text_.size() && !openers_.may_include(text_[start])) continue;
      if (const std::optional<uint32_t> end = run(0, start)) {
        from_ = *end;
        empty_match_at_ = *end == start ? start : kUnset;
        return true;
      }
    }
    return false;
  }

  // Empty if the group took no part in the match.
  std::optional<Span> group(int32_t start_register) const {
    const Span span{registers_[start_register], registers_[start_register + 1]};
    return span.end == kUnset ? std::nullopt : std::optional(span);
  }

 private:
  // A way not yet tried, or a register to restore on the way back to one.
  struct Crumb {
    int32_t target;  // An instruction, or the complement of a register.
    uint32_t position;
  };

  [[noreturn]] static void give_up() {
    throw over_limit("a pattern in `replace` takes too long on this text")
        .with_remedy("Shorten the text, or bound the pattern's repetitions.");
  }

  void leave_crumb(int32_t target, uint32_t position) {
    if (trail_.size() == kMostTrail) give_up();
    trail_.push_back({target, position});
  }

  // Undoes the trail, down to `floor`, as far as the last way not yet tried.
  std::optional<Crumb> backtrack(size_t floor) {
    while (trail_.size() > floor) {
      const Crumb crumb = trail_.back();
      trail_.pop_back();
      if (crumb.target >= 0) return crumb;
      registers_[~crumb.target] = crumb.position;
    }
    return std::nullopt;
  }

  // Where the first path to an `accept` ends. The trail then keeps only how to restore the registers.
  std::optional<uint32_t> run(int32_t next, uint32_t at) {
    const auto floor = std::ssize(trail_);
    while (true) {
      if (--steps_left_ < 0) give_up();
      const Instruction& instruction = program_.code[next];
      const bool repeats_empty_match = at == empty_match_at_ && &instruction == &program_.code.back();
      if (instruction.op == Op::accept && !repeats_empty_match) {
        const auto untried = [](Crumb crumb) { return crumb.target >= 0; };
        trail_.erase(std::remove_if(trail_.begin() + floor, trail_.end(), untried), trail_.end());
        return at;
      }
      if (step(instruction, next, at)) continue;
      const std::optional<Crumb> other = backtrack(floor);
      if (!other) return std::nullopt;
      next = other->target;
      at = other->position;
    }
  }

  // Moves `next` and `at` on, unless the path fails here.
  bool step(const Instruction& instruction, int32_t& next, uint32_t& at) {
    const auto [op, a, b] = instruction;
    const int32_t here = next++;
    switch (op) {
      case Op::character: return at < text_.size() && text_[at++] == static_cast<char32_t>(a);
      case Op::set: return at < text_.size() && program_.sets[a].contains(text_[at++]);
      case Op::same_text: return take_again(group(a), b != 0, at);
      case Op::fork: leave_crumb(here + b, at); [[fallthrough]];
      case Op::jump: next = here + a; return true;
      case Op::join: return is_first_visit(instruction, at);
      case Op::save:
      case Op::begin_turn: leave_crumb(~a, std::exchange(registers_[a], at)); return true;
      case Op::end_turn:
        if (registers_[a] == at) next = here + b;
        return true;
      case Op::look:
      case Op::look_not:
      case Op::atomic: {
        const auto behind = static_cast<uint32_t>(b);
        const std::optional<uint32_t> end = at < behind ? std::nullopt : run(here + 1, at - behind);
        if (op == Op::atomic && end) at = *end;
        next = here + a;
        return end.has_value() != (op == Op::look_not);
      }
      case Op::accept: return false;
      case Op::text_start: return at == 0;
      case Op::text_end: return at == text_.size();
      case Op::last_line_end: return at == text_.size() || text_.substr(at) == U"\n";
      case Op::line_start: return at == 0 || text_[at - 1] == '\n';
      case Op::line_end: return at == text_.size() || text_[at] == '\n';
      case Op::boundary: return is_boundary(program_.sets[a], at);
      case Op::not_at_boundary: return !text_.empty() && !is_boundary(program_.sets[a], at);
    }
    return false;
  }

  bool is_first_visit(const Instruction& join, uint32_t at) {
    // A turn that has taken nothing yet ends otherwise than one that has, so its paths are not comparable.
    if (join.a == kNone || (join.b != kNone && registers_[join.b] == at)) return true;
    auto visited = visited_[size_t{at} * program_.joins + join.a];
    if (visited) return false;
    visited = true;
    return true;
  }

  bool is_boundary(const CharacterSet& word, uint32_t at) const {
    return (at > 0 && word.contains(text_[at - 1])) != (at < text_.size() && word.contains(text_[at]));
  }

  bool take_again(std::optional<Span> span, bool ignore_case, uint32_t& at) {
    if (!span || span->size() > text_.size() - at) return false;
    for (const char32_t expected : span->of(text_)) {
      --steps_left_;
      const char32_t found = text_[at++];
      if (found != expected && (!ignore_case || to_lower(found) != to_lower(expected))) return false;
    }
    return true;
  }

  const Program& program_;
  const Openers& openers_;
  std::u32string_view text_;
  std::vector<uint32_t> registers_;
  std::vector<Crumb> trail_;
  std::vector<bool> visited_;  // By position, then join.
  int64_t steps_left_;
  uint32_t from_ = 0;
  uint32_t empty_match_at_ = kUnset;
};

struct Replacement {
  Program program;
  Openers openers;
  std::vector<regex::Insert> inserts;

  Text operator()(const Text& text) const {
    Text out;
    std::optional<uint32_t> done;
    for (Matcher matcher(program, openers, text.characters()); matcher.find_next();) {
      const Span match = *matcher.group(program.groups.front());
      const Span origin = text.origin(match);
      out.append(text, {done.value_or(0), match.begin});
      for (const regex::Insert& insert : inserts) {
        if (insert.group == kNone) {
          out.append(insert.character, origin);
        } else {
          out.append(text, matcher.group(insert.group).value_or(Span()));
        }
      }
      done = match.end;
    }
    if (!done) return text;
    out.append(text, {*done, text.size()});
    return out;
  }
};

}  // namespace

Rewrite regex_replacement(std::string_view pattern, std::string_view replacement) {
  const Program program = regex::parse_pattern(pattern);
  return Replacement{program, Openers(program), regex::parse_replacement(replacement, program)};
}

}  // namespace inferry::media
