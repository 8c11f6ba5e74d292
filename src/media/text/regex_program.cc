#include "media/text/regex_program.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry::media::regex {
namespace {

constexpr size_t kMostInstructions = 200'000;

int32_t size_of(const Fragment& fragment) { return static_cast<int32_t>(fragment.code.size()); }

}  // namespace

void Fragment::append(const Fragment& next) {
  if (code.size() + next.code.size() > kMostInstructions) {
    throw over_limit("the pattern takes more than {} instructions", kMostInstructions)
        .with_remedy("Use smaller counts in braces, or several patterns.");
  }
  code.insert(code.end(), next.code.begin(), next.code.end());
  shortest += next.shortest;
  longest = std::min(longest + next.longest, kUnbounded);
}

Fragment one_of(const std::vector<Fragment>& choices) {
  if (choices.size() == 1) return choices.front();
  Fragment whole;
  std::vector<int32_t> exits;
  for (const Fragment& choice : choices) {
    const bool is_last = &choice == &choices.back();
    if (!is_last) whole.code.push_back({Op::fork, 1, size_of(choice) + 2});
    whole.append(choice);
    if (!is_last) exits.push_back(size_of(whole));
    whole.code.push_back({is_last ? Op::join : Op::jump});
  }
  for (const int32_t exit : exits) whole.code[exit].a = size_of(whole) - 1 - exit;
  whole.shortest = std::ranges::min_element(choices, {}, &Fragment::shortest)->shortest;
  whole.longest = std::ranges::max_element(choices, {}, &Fragment::longest)->longest;
  return whole;
}

Fragment repeated(const Fragment& body, int64_t least, int64_t most, bool lazy, Program& program) {
  Fragment whole;
  if (body.code.empty()) return whole;
  for (int64_t turn = 0; turn < least; ++turn) whole.append(body);
  if (most == least) return whole;

  const bool loops = most == kUnbounded;
  const int32_t turn_start = body.shortest == 0 ? program.registers++ : kNone;
  const int32_t head = size_of(whole);
  std::vector<int32_t> exits;
  if (loops) whole.code.push_back({Op::join});
  for (int64_t turn = 0; turn < (loops ? 1 : most - least); ++turn) {
    exits.push_back(size_of(whole));
    whole.code.push_back({Op::fork, 1});
    if (turn_start != kNone) whole.code.push_back({Op::begin_turn, turn_start});
    whole.append(body);
    if (turn_start == kNone) continue;
    exits.push_back(size_of(whole));
    whole.code.push_back({Op::end_turn, turn_start});
  }
  if (loops) whole.code.push_back({Op::jump, head - size_of(whole)});
  for (const int32_t exit : exits) {
    Instruction& instruction = whole.code[exit];
    instruction.b = size_of(whole) - exit;
    if (lazy && instruction.op == Op::fork) std::swap(instruction.a, instruction.b);
  }
  if (!loops || turn_start != kNone) whole.code.push_back({Op::join});
  whole.shortest = body.shortest * least;
  whole.longest = std::min(body.longest * most, kUnbounded);
  return whole;
}

Fragment enclosed(Op op, const Fragment& body, int64_t behind) {
  Fragment whole{{{op, size_of(body) + 2, static_cast<int32_t>(behind)}}};
  whole.append(body);
  whole.code.push_back({Op::accept});
  if (op != Op::atomic) whole.shortest = whole.longest = 0;
  return whole;
}

void number_joins(Program& program) {
  const bool reads_groups = std::ranges::count(program.code, Op::same_text, &Instruction::op) > 0;
  std::vector<int32_t> turns = {kNone};
  int enclosures = 0;  // A path through one of these may have succeeded, and the matcher still go on.
  for (Instruction& instruction : program.code) {
    switch (instruction.op) {
      case Op::look:
      case Op::look_not:
      case Op::atomic: ++enclosures; break;
      case Op::accept: --enclosures; break;
      case Op::begin_turn: turns.push_back(instruction.a); break;
      case Op::end_turn: turns.pop_back(); break;
      case Op::join:
        instruction.a = reads_groups || enclosures > 0 ? kNone : program.joins++;
        instruction.b = turns.back();
        break;
      default: break;
    }
  }
}

}  // namespace inferry::media::regex
