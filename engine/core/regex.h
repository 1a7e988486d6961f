#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

struct re_pattern_buffer;
struct re_registers; // NOLINT(readability-identifier-naming): Oniguruma names it.
struct OnigMatchParamStruct;

namespace ty {

enum class RegexSyntax : std::uint8_t {
    Literal,
    Oniguruma, ///< As in tokenizer.json.
    Re2,       ///< As in ONNX: like Perl's, but \w, \d, \s and \b know only ASCII.
};

/// A compiled regular expression. Copies share it, and any thread may search with it.
class Regex {
public:
    /// Throws Error if the expression is too long or not valid.
    Regex(std::string_view source, RegexSyntax syntax);

private:
    friend class RegexSearch;

    std::shared_ptr<re_pattern_buffer> compiled_;
};

struct RegexMatch {
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// The searches of one text, which must be valid UTF-8. They share a budget for backtracking that grows with
/// the text's length, and throw Error when it is spent.
class RegexSearch {
public:
    RegexSearch(const Regex& regex, std::string_view text);

    /// The leftmost match. Among those that start there, the expression's first alternative wins.
    std::optional<RegexMatch> firstFrom(std::size_t position);
    /// The leftmost match. Among those that start there, the longest wins.
    std::optional<RegexMatch> longestFrom(std::size_t position);
    bool matchesWholeText();

private:
    /// Returns Oniguruma's status, which is a mismatch or not negative.
    template <class Attempt>
    int withinBudget(const Attempt& attempt);
    int matchAt(std::size_t position, unsigned options);
    RegexMatch checked(RegexMatch match, std::size_t position) const;

    re_pattern_buffer* compiled_;
    std::string_view text_;
    std::size_t retriesLeft_;
    std::unique_ptr<re_registers, void (*)(re_registers*)> region_;
    std::unique_ptr<OnigMatchParamStruct, void (*)(OnigMatchParamStruct*)> limits_;
};

} // namespace ty
