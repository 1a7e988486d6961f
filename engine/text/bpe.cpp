#include "engine/core/text.h"
#include "engine/text/bounds.h"
#include "engine/text/settings.h"
#include "engine/text/token_model.h"
#include "engine/text/utf8.h"

#include <queue>
#include <span>

namespace ty::tokenizing {
namespace {

/// Byte-pair encoding: starts from characters, and always applies the merge of the lowest rank, leftmost
/// first.
class Bpe {
public:
    Bpe(const Json& model, const Vocabulary& vocabulary)
        : vocabulary_(vocabulary),
          prefix_(settingOr<std::string>(model, "continuing_subword_prefix", "")),
          suffix_(settingOr<std::string>(model, "end_of_word_suffix", "")),
          fusesUnknown_(settingOr(model, "fuse_unk", false)),
          hasByteFallback_(settingOr(model, "byte_fallback", false)),
          prefersWholeWords_(settingOr(model, "ignore_merges", false)) {
        if (settingOr(model, "dropout", 0.0) != 0)
            fail("BPE with dropout is not supported, because its ids are random");
        if (std::max(prefix_.size(), suffix_.size()) > maxTokenBytes)
            fail("the prefix or suffix is longer than {}", formatCount(maxTokenBytes, "byte"));
        if (findSetting(model, "unk_token"))
            unknown_ = setting<std::string>(model, "unk_token");
        readMerges(listSetting(model, "merges"));
    }

    void operator()(std::string_view word, TokenIds& ids) const {
        if (const auto id = prefersWholeWords_ ? vocabulary_.idOf(word) : std::nullopt) {
            ids.push_back(*id);
            return;
        }
        const std::size_t before = ids.size();
        appendCharacters(word, ids);
        if (ids.size() - before < 2)
            return;
        const std::span symbols = std::span(ids).subspan(before);
        merge(symbols);
        ids.resize(ids.size() - std::ranges::remove(symbols, absorbed).size());
    }

private:
    static constexpr std::int64_t absorbed = -1;

    struct Merge {
        std::int32_t rank;
        std::int32_t id;
    };

    struct Candidate {
        std::int32_t rank;
        std::int32_t id;
        std::int64_t left;

        bool operator<(const Candidate& other) const {
            return std::tie(rank, left) > std::tie(other.rank, other.left);
        }
    };

    static std::int64_t keyOf(std::int64_t left, std::int64_t right) {
        return left * (maxTokenId + 1) + right;
    }

    void readMerges(const Json::array_t& merges) {
        merges_.reserve(merges.size());
        std::int32_t rank = 0;
        for (const Json& entry : merges) {
            if (entry.is_array() && entry.size() == 2) {
                addMerge(entry[0].get<std::string>(), entry[1].get<std::string>(), rank++);
                continue;
            }
            const std::string line = entry.is_string() ? entry.get<std::string>() : "";
            if (line.starts_with("#version"))
                continue;
            if (std::ranges::count(line, ' ') != 1)
                fail("merge {} is not two tokens", rank + 1);
            const std::size_t space = line.find(' ');
            addMerge(line.substr(0, space), line.substr(space + 1), rank++);
        }
    }

    void addMerge(const std::string& left, const std::string& right, std::int32_t rank) {
        const auto idOf = [&](const std::string& token) {
            const auto id = vocabulary_.idOf(token);
            if (!id)
                fail("merge {} needs the token '{}', which the vocabulary lacks", rank + 1, token);
            return *id;
        };
        if (right.size() < prefix_.size() || isContinuation(right[prefix_.size()]))
            fail("the second token of merge {} lacks the prefix '{}'", rank + 1, prefix_);
        const std::int32_t leftId = idOf(left);
        const std::int64_t key = keyOf(leftId, idOf(right));
        merges_[key] = {rank, idOf(left + right.substr(prefix_.size()))};
    }

    /// An unknown token waits for the next known character, so fallback bytes overtake it, as in the library.
    void appendCharacters(std::string_view word, TokenIds& ids) const {
        std::optional<std::int32_t> waiting;
        const auto flush = [&] {
            if (waiting)
                ids.push_back(*waiting);
            waiting.reset();
        };
        std::string spelt;
        for (std::size_t begin = 0, end = 0; begin < word.size(); begin = end) {
            end = nextBoundary(word, begin);
            std::string_view token = word.substr(begin, end - begin);
            if (!prefix_.empty() || !suffix_.empty()) {
                spelt.assign(begin > 0 ? prefix_ : "")
                    .append(token)
                    .append(end == word.size() ? suffix_ : "");
                token = spelt;
            }
            if (const auto id = vocabulary_.idOf(token)) {
                flush();
                ids.push_back(*id);
            } else if (!(hasByteFallback_ && vocabulary_.appendFallback(token, ids)) && unknown_) {
                if (!fusesUnknown_)
                    flush();
                waiting = vocabulary_.idOfUnknown(*unknown_);
            }
        }
        flush();
    }

    /// A merged token takes the place of its left part, and its right part becomes `absorbed`.
    void merge(std::span<std::int64_t> symbols) const {
        struct Neighbours {
            std::int64_t previous;
            std::int64_t next;
        };
        const std::int64_t count = std::ssize(symbols);
        std::vector<Neighbours> links(count);
        const auto mergeAt = [&](std::int64_t left) -> const Merge* {
            if (left < 0 || symbols[left] == absorbed || links[left].next == count)
                return nullptr;
            const auto found = merges_.find(keyOf(symbols[left], symbols[links[left].next]));
            return found == merges_.end() ? nullptr : &found->second;
        };

        std::vector<Candidate> room;
        room.reserve(count);
        std::priority_queue candidates(std::less<>(), std::move(room));
        const auto consider = [&](std::int64_t left) {
            if (const Merge* found = mergeAt(left))
                candidates.push({found->rank, found->id, left});
        };
        for (std::int64_t i = 0; i < count; ++i) {
            links[i] = {i - 1, i + 1};
            consider(i);
        }
        while (!candidates.empty()) {
            const Candidate best = candidates.top();
            candidates.pop();
            const Merge* current = mergeAt(best.left);
            if (!current || current->id != best.id)
                continue;
            Neighbours& link = links[best.left];
            symbols[best.left] = best.id;
            symbols[link.next] = absorbed;
            link.next = links[link.next].next;
            if (link.next < count)
                links[link.next].previous = best.left;
            consider(link.previous);
            consider(best.left);
        }
    }

    const Vocabulary& vocabulary_;
    std::string prefix_;
    std::string suffix_;
    bool fusesUnknown_;
    bool hasByteFallback_;
    bool prefersWholeWords_;
    std::optional<std::string> unknown_;
    std::unordered_map<std::int64_t, Merge> merges_;
};

} // namespace

TokenModel readBpe(const Json& model, const Vocabulary& vocabulary) { return Bpe(model, vocabulary); }

} // namespace ty::tokenizing
