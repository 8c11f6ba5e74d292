#include "media/text/regex_parser.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/errors.h"

namespace inferry::media::regex {
namespace {

constexpr int kDeepestNesting = 100;
constexpr std::u32string_view kDigits = U"0123456789";
constexpr std::u32string_view kOctalDigits = kDigits.substr(0, 8);

bool is_among(char32_t character, std::u32string_view choices) {
  return choices.find(character) != std::u32string_view::npos;
}

// Reads what patterns and replacements have in common.
class Scanner {
 public:
  Scanner(std::string_view text, const char* role) : text_(from_utf8(text)), role_(role) {}

  bool at_end() const { return at_ == text_.size(); }
  bool sees(std::u32string_view choices, size_t ahead = 0) const {
    return at_ + ahead < text_.size() && is_among(text_[at_ + ahead], choices);
  }
  bool take(std::u32string_view word) {
    const bool found = std::u32string_view(text_).substr(at_).starts_with(word);
    if (found) at_ += word.size();
    return found;
  }
  char32_t next() {
    if (at_end()) throw fault("it ends too early");
    return text_[at_++];
  }
  std::u32string until(char32_t end) {
    std::u32string word;
    for (char32_t character = next(); character != end; character = next()) word += character;
    return word;
  }
  size_t position() const { return at_; }
  void return_to(size_t position) { at_ = position; }

  std::optional<int64_t> number(int base, size_t most_digits) {
    const std::u32string_view valid = base == 16 ? U"0123456789abcdefABCDEF" : kDigits.substr(0, base);
    std::string digits;
    while (digits.size() < most_digits && sees(valid)) digits += static_cast<char>(next());
    if (digits.empty()) return std::nullopt;
    int64_t value = kUnbounded;
    std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (value >= kUnbounded) throw fault("a number is too large");
    return value;
  }

  // The next three read on from a backslash.

  // \12 is a group, but \012 and \123 are characters.
  std::optional<int64_t> group_number() {
    const bool is_octal = sees(U"0") || (sees(kOctalDigits) && sees(kOctalDigits, 1) && sees(kOctalDigits, 2));
    return is_octal ? std::nullopt : number(10, 2);
  }

  std::optional<char32_t> plain_escape() {
    constexpr std::u32string_view kNames = U"abfnrtv\\";
    if (sees(kNames)) return U"\a\b\f\n\r\t\v\\"[kNames.find(next())];
    const std::optional<int64_t> code = number(8, 3);
    if (code > 0377) throw fault("an octal escape is above \\377");
    return code ? std::optional(static_cast<char32_t>(*code)) : std::nullopt;
  }

  char32_t escaped_symbol() {
    const char32_t symbol = next();
    if (is_ascii_alphanumeric(symbol)) throw fault(fmt::format("\\{} is no escape", static_cast<char>(symbol)));
    return symbol;
  }

  Error fault(std::string_view cause) const {
    return invalid("the {} '{}' is wrong near character {}: {}", role_, to_utf8(text_), at_, cause)
        .with_remedy("Write it as for Python's re.sub, in single quotes.");
  }

 private:
  std::u32string text_;
  const char* role_;
  size_t at_ = 0;
};

struct Flags {
  bool ascii_only = false;
  bool ignore_case = false;
  bool multiline = false;
  bool dot_takes_all = false;
  bool verbose = false;
};

class Parser {
 public:
  explicit Parser(std::string_view pattern) : in_(pattern, "pattern") {}

  Program parse() && {
    // Flags for the whole pattern come before anything else.
    for (size_t start = 0; in_.take(U"(?"); start = in_.position()) {
      Flags flags = flags_;
      if (!read_flags(flags, true) || !in_.take(U")")) {
        in_.return_to(start);
        break;
      }
      flags_ = flags;
    }
    program_.code = captured(U"").code;
    if (!in_.at_end()) throw in_.fault("a ')' closes nothing");
    program_.code.push_back({Op::accept});
    number_joins(program_);
    return std::move(program_);
  }

 private:
  Fragment captured(const std::u32string& name) {
    const size_t number = program_.groups.size();
    if (!name.empty() && !program_.group_names.emplace(name, number).second) {
      throw in_.fault("two groups have one name");
    }
    const int32_t start = program_.groups.emplace_back(program_.registers);
    program_.registers += 2;
    Fragment group{{{Op::save, start}}};
    group.append(alternatives());
    group.code.push_back({Op::save, start + 1});
    references_[number] = {{{Op::same_text, start}}, group.shortest, group.longest};
    return group;
  }

  Fragment alternatives() {
    if (++depth_ > kDeepestNesting)
      throw in_.fault(fmt::format("groups are nested more than {} deep", kDeepestNesting));
    std::vector<Fragment> choices(1);
    for (skip_comments(); !in_.at_end() && !in_.sees(U")"); skip_comments()) {
      if (in_.take(U"|")) {
        choices.emplace_back();
      } else if (const std::optional<Instruction> place = anchor()) {
        choices.back().code.push_back(*place);
      } else {
        choices.back().append(with_repetition(atom()));
      }
    }
    --depth_;
    return one_of(choices);
  }

  void skip_comments() {
    while (true) {
      if (in_.take(U"(?#")) {
        in_.until(')');
      } else if (flags_.verbose && in_.sees(U"#")) {
        while (!in_.at_end() && !in_.sees(U"\n")) in_.next();
      } else if (flags_.verbose && in_.sees(U" \t\n\r\v\f")) {
        in_.next();
      } else {
        return;
      }
    }
  }

  std::optional<Instruction> anchor() {
    if (in_.take(U"^")) return Instruction{flags_.multiline ? Op::line_start : Op::text_start};
    if (in_.take(U"$")) return Instruction{flags_.multiline ? Op::line_end : Op::last_line_end};
    if (in_.take(U"\\A")) return Instruction{Op::text_start};
    if (in_.take(U"\\Z") || in_.take(U"\\z")) return Instruction{Op::text_end};
    if (in_.take(U"\\b")) return Instruction{Op::boundary, add_set({.classes = "w"})};
    if (in_.take(U"\\B")) return Instruction{Op::not_at_boundary, add_set({.classes = "w"})};
    return std::nullopt;
  }

  // The least and most turns. A brace that opens no count is an ordinary character.
  std::optional<std::pair<int64_t, int64_t>> repetition() {
    if (in_.take(U"*")) return {{0, kUnbounded}};
    if (in_.take(U"+")) return {{1, kUnbounded}};
    if (in_.take(U"?")) return {{0, 1}};
    const size_t start = in_.position();
    if (in_.take(U"{") && !in_.sees(U"}")) {
      const int64_t least = in_.number(10, SIZE_MAX).value_or(0);
      const int64_t most = in_.take(U",") ? in_.number(10, SIZE_MAX).value_or(kUnbounded) : least;
      if (in_.take(U"}")) return {{least, most}};
    }
    in_.return_to(start);
    return std::nullopt;
  }

  Fragment with_repetition(Fragment body) {
    skip_comments();
    const auto turns = repetition();
    if (!turns) return body;
    if (turns->first > turns->second) throw in_.fault("the counts in braces are in the wrong order");
    const bool lazy = in_.take(U"?");
    const Fragment whole = repeated(body, turns->first, turns->second, lazy, program_);
    return !lazy && in_.take(U"+") ? enclosed(Op::atomic, whole) : whole;
  }

  Fragment atom() {
    if (repetition()) throw in_.fault("there is nothing to repeat");
    if (in_.take(U"(")) return group();
    if (in_.take(U"[")) return one_character_of(bracketed());
    if (in_.take(U".")) {
      CharacterSet::Members any{.negated = true};
      if (!flags_.dot_takes_all) any.ranges.emplace_back('\n', '\n');
      return one_character_of(std::move(any));
    }
    if (const size_t start = in_.position(); in_.take(U"\\")) {
      if (const auto number = in_.group_number()) return reference_to(*number);
      in_.return_to(start);
    }
    CharacterSet::Members members;
    if (const auto character = member(members)) {
      if (!flags_.ignore_case) return {{{Op::character, static_cast<int32_t>(*character)}}, 1, 1};
      members.ranges.emplace_back(*character, *character);
    }
    return one_character_of(std::move(members));
  }

  Fragment group() {
    const Flags outer = flags_;
    Fragment whole = in_.take(U"?") ? extended_group() : captured(U"");
    if (!in_.take(U")")) throw in_.fault("a ')' is missing");
    flags_ = outer;
    return whole;
  }

  Fragment extended_group() {
    if (in_.take(U"P<")) return captured(in_.until('>'));
    if (in_.take(U"P=")) {
      const auto named = program_.group_names.find(in_.until(')'));
      in_.return_to(in_.position() - 1);
      return reference_to(named == program_.group_names.end() ? SIZE_MAX : named->second);
    }
    if (in_.take(U">")) return enclosed(Op::atomic, alternatives());
    const bool behind = in_.take(U"<");
    if (in_.sees(U"=!")) {
      const Op op = in_.next() == '=' ? Op::look : Op::look_not;
      const Fragment body = alternatives();
      if (behind && body.shortest != body.longest) throw in_.fault("a look behind must have one length");
      return enclosed(op, body, behind ? body.shortest : 0);
    }
    if (in_.sees(U"(")) {
      throw unsupported("conditional groups, as in (?(1)a|b), are not supported").with_remedy("Use two patterns.");
    }
    read_flags(flags_, true);
    if (in_.take(U"-")) read_flags(flags_, false);
    if (in_.sees(U")")) throw in_.fault("flags for the whole pattern must come first");
    if (behind || !in_.take(U":")) throw in_.fault("this is no kind of group");
    return alternatives();
  }

  bool read_flags(Flags& flags, bool value) {
    const size_t start = in_.position();
    while (in_.sees(value ? U"imsxau" : U"imsx")) {
      switch (const char32_t letter = in_.next()) {
        case 'i': flags.ignore_case = value; break;
        case 'm': flags.multiline = value; break;
        case 's': flags.dot_takes_all = value; break;
        case 'x': flags.verbose = value; break;
        default: flags.ascii_only = letter == 'a';
      }
    }
    return in_.position() > start;
  }

  Fragment reference_to(size_t group) {
    const auto found = references_.find(group);
    if (found == references_.end()) throw in_.fault("no such group has ended here");
    Fragment reference = found->second;
    reference.code.front().b = flags_.ignore_case ? 1 : 0;
    return reference;
  }

  CharacterSet::Members bracketed() {
    CharacterSet::Members members{.negated = in_.take(U"^")};
    do {
      const std::optional<char32_t> first = member(members);
      if (in_.sees(U"-") && !in_.sees(U"]", 1)) {
        in_.next();
        const std::optional<char32_t> last = member(members);
        if (!first || !last || *last < *first) throw in_.fault("this is no range of characters");
        members.ranges.emplace_back(*first, *last);
      } else if (first) {
        members.ranges.emplace_back(*first, *first);
      }
    } while (!in_.take(U"]"));
    return members;
  }

  // A character, or else a class such as \d, which goes into `members`.
  std::optional<char32_t> member(CharacterSet::Members& members) {
    if (!in_.take(U"\\")) return in_.next();
    if (in_.sees(U"dDsSwW")) {
      members.classes += static_cast<char>(in_.next());
      return std::nullopt;
    }
    if (in_.take(U"x")) return hexadecimal(2);
    if (in_.take(U"u")) return hexadecimal(4);
    if (in_.take(U"U")) return hexadecimal(8);
    if (in_.take(U"N{")) {
      throw unsupported("named characters, as in \\N{{EM DASH}}, are not supported")
          .with_remedy("Write the character itself, or its \\u number.");
    }
    if (const auto character = in_.plain_escape()) return character;
    return in_.escaped_symbol();
  }

  char32_t hexadecimal(size_t digits) {
    const size_t start = in_.position();
    const int64_t code = in_.number(16, digits).value_or(0);
    if (in_.position() - start != digits || code > 0x10FFFF) {
      throw in_.fault(fmt::format("the escape needs a character's number in {} hexadecimal digits", digits));
    }
    return static_cast<char32_t>(code);
  }

  int32_t add_set(CharacterSet::Members members) {
    program_.sets.emplace_back(std::move(members), flags_.ignore_case, flags_.ascii_only);
    return static_cast<int32_t>(program_.sets.size() - 1);
  }

  Fragment one_character_of(CharacterSet::Members members) { return {{{Op::set, add_set(std::move(members))}}, 1, 1}; }

  Scanner in_;
  Program program_;
  Flags flags_;
  std::map<size_t, Fragment> references_;  // To each group that has ended.
  int depth_ = 0;
};

// The group that \1, \g<1> or \g<name> stands for, read on from the backslash.
std::optional<int64_t> inserted_group(Scanner& in, const Program& program) {
  if (!in.take(U"g<")) return in.group_number();
  if (const auto number = in.number(10, SIZE_MAX)) return in.take(U">") ? *number : kUnbounded;
  const auto named = program.group_names.find(in.until('>'));
  return named == program.group_names.end() ? kUnbounded : static_cast<int64_t>(named->second);
}

}  // namespace

Program parse_pattern(std::string_view pattern) { return Parser(pattern).parse(); }

std::vector<Insert> parse_replacement(std::string_view replacement, const Program& program) {
  std::vector<Insert> inserts;
  for (Scanner in(replacement, "replacement"); !in.at_end();) {
    if (!in.take(U"\\")) {
      inserts.push_back({in.next()});
    } else if (const auto group = inserted_group(in, program)) {
      if (*group >= std::ssize(program.groups)) throw in.fault("the pattern has no such group");
      inserts.push_back({.group = program.groups[*group]});
    } else if (const auto character = in.plain_escape()) {
      inserts.push_back({*character});
    } else {
      inserts.push_back({'\\'});
      inserts.push_back({in.escaped_symbol()});
    }
  }
  return inserts;
}

}  // namespace inferry::media::regex
