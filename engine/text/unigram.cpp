#include "engine/core/text.h"
#include "engine/text/settings.h"
#include "engine/text/token_model.h"
#include "engine/text/utf8.h"

#include <array>
#include <cmath>

namespace ty::tokenizing {
namespace {

/// The library reads a number as its digits, rounded to a double, over a power of ten. That is often one bit
/// off, which decides between paths whose scores are equal on paper. It writes the shortest digits that
/// identify a double, so those are the ones in the file.
double scoreAsLibraryReadsIt(double exact) {
    std::array<char, 32> buffer{};
    const auto written = std::to_chars(buffer.data(), buffer.data() + buffer.size(), std::abs(exact),
                                       std::chars_format::scientific);
    const std::string_view text(buffer.data(), written.ptr);
    const std::size_t mark = text.find('e');
    std::uint64_t digits = 0;
    int decimals = -1;
    for (const char digit : text.substr(0, mark)) {
        if (digit != '.') {
            digits = digits * 10 + (digit - '0');
            ++decimals;
        }
    }
    const int exponent = parseNumber<int>(text.substr(mark + 2)).value_or(0);
    decimals += text[mark + 1] == '-' ? exponent : -exponent;
    if (decimals <= 0 || decimals > std::numeric_limits<double>::max_exponent10)
        return exact;
    return std::copysign(static_cast<double>(digits) / std::pow(10.0, decimals), exact);
}

/// Finds the tokens whose scores have the highest sum, by Viterbi's algorithm.
class Unigram {
public:
    Unigram(const Json& model, const Vocabulary& vocabulary)
        : vocabulary_(vocabulary),
          hasByteFallback_(settingOr(model, "byte_fallback", false)),
          trie_(vocabulary.entries()) {
        for (const Json& scored : listSetting(model, "vocab"))
            scores_.push_back(scoreAsLibraryReadsIt(scored.at(1).get<double>()));
        if (const Json* id = findSetting(model, "unk_id")) {
            unknownId_ = readId(*id);
            if (unknownId_ >= std::ssize(scores_))
                fail("the unk_id {} is not in the vocabulary", unknownId_);
        }
        constexpr double unknownPenalty = 10;
        if (!scores_.empty())
            unknownScore_ = std::ranges::min(scores_) - unknownPenalty;
    }

    void operator()(std::string_view piece, TokenIds& ids) const {
        const std::vector<PathEnd> ends = bestPaths(piece);
        const std::size_t before = ids.size();
        for (std::size_t end = piece.size(); end > 0;) {
            const std::int32_t id = ends[end].id;
            std::size_t begin = end - ends[end].length;
            if (id == unknownId_) {
                while (begin > 0 && ends[begin].id == unknownId_)
                    begin -= ends[begin].length;
                appendUnknownBackwards(piece.substr(begin, end - begin), ids);
            } else {
                ids.push_back(id);
            }
            end = begin;
        }
        std::reverse(ids.begin() + static_cast<std::ptrdiff_t>(before), ids.end());
    }

private:
    /// The last token of the best path to a byte.
    struct PathEnd {
        double score = 0;
        std::int32_t id = 0;
        std::uint32_t length = 0;
    };

    std::vector<PathEnd> bestPaths(std::string_view piece) const {
        std::vector<PathEnd> ends(piece.size() + 1);
        for (std::size_t begin = 0, next = 0; begin < piece.size(); begin = next) {
            next = nextBoundary(piece, begin);
            const auto offer = [&](std::size_t length, std::int32_t id, double score) {
                PathEnd& end = ends[begin + length];
                const double total = ends[begin].score + score;
                if (end.length == 0 || total > end.score)
                    end = {total, id, static_cast<std::uint32_t>(length)};
            };
            bool isKnown = false;
            trie_.forEachPrefix(piece.substr(begin), [&](TokenTrie::Match match) {
                offer(match.length, match.value, scores_[match.value]);
                isKnown = isKnown || begin + match.length == next;
            });
            if (!isKnown)
                offer(next - begin, unknownId_, unknownScore_);
            if (ends[next].id < 0)
                fail("the text needs an unknown token, but the tokenizer has no unk_id");
        }
        return ends;
    }

    void appendUnknownBackwards(std::string_view text, TokenIds& ids) const {
        if (const auto id = vocabulary_.idOf(text))
            ids.push_back(*id);
        else if (hasByteFallback_ && vocabulary_.appendFallback(text, ids))
            std::reverse(ids.end() - std::ssize(text), ids.end());
        else
            ids.push_back(unknownId_);
    }

    const Vocabulary& vocabulary_;
    bool hasByteFallback_;
    TokenTrie trie_;
    std::vector<double> scores_;
    std::int32_t unknownId_ = -1;
    double unknownScore_ = 0;
};

} // namespace

TokenModel readUnigram(const Json& model, const Vocabulary& vocabulary) { return Unigram(model, vocabulary); }

} // namespace ty::tokenizing
