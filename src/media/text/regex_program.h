#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "media/text/character_set.h"

// A regular expression as instructions for a backtracking matcher.
namespace inferry::media::regex {

// Jumps are relative, so that a fragment can be copied anywhere.
enum class Op : uint8_t {
  character,        // Takes the character `a`.
  set,              // Takes a character of set `a`.
  same_text,        // Takes the text between registers `a` and `a + 1` again; in any case if `b`.
  fork,             // Jumps by `a`, and by `b` if that fails.
  jump,             // Jumps by `a`.
  join,             // Paths meet here. See number_joins().
  save,             // Puts the position in register `a`.
  begin_turn,       // The same, before a repeated part that may match nothing.
  end_turn,         // Jumps by `b`, out of the repetition, if the position is still that in register `a`.
  look,             // Runs what follows from `b` characters back, up to its `accept`, then jumps by `a`.
  look_not,         // The same, but what follows must fail.
  atomic,           // As `look`, but goes on from where that ended.
  accept,           // Ends the whole pattern, or one of the three above.
  text_start,       // \A
  text_end,         // \Z
  last_line_end,    // $
  line_start,       // ^ with the m flag
  line_end,         // $ with the m flag
  boundary,         // \b, between a member of set `a` and anything else
  not_at_boundary,  // \B
};

struct Instruction {
  Op op;
  int32_t a = 0;
  int32_t b = 0;
};

inline constexpr int32_t kNone = -1;
inline constexpr int64_t kUnbounded = int64_t{1} << 31;

struct Program {
  std::vector<Instruction> code;
  std::vector<CharacterSet> sets;
  std::vector<int32_t> groups;  // The register of each group's start. That of its end is the next.
  std::map<std::u32string, size_t> group_names;
  int32_t registers = 0;
  int32_t joins = 0;
};

// A part of a pattern, with the fewest and the most characters that it can take.
struct Fragment {
  std::vector<Instruction> code;
  int64_t shortest = 0;
  int64_t longest = 0;

  // Throws if the code grows too long.
  void append(const Fragment& next);
};

// The first that leads to a match.
Fragment one_of(const std::vector<Fragment>& choices);
// Takes a register from `program` if it needs one.
Fragment repeated(const Fragment& body, int64_t least, int64_t most, bool lazy, Program& program);
// `op` is look, look_not or atomic.
Fragment enclosed(Op op, const Fragment& body, int64_t behind = 0);

// A path that comes to a join where another has been, at the same position, can only fail as that one did. Remembering
// this is what makes matching linear. Sets each join's `a` to its number, or to kNone where the past matters, and `b`
// to the register of the turn that it lies in, if any.
void number_joins(Program& program);

}  // namespace inferry::media::regex
