#include "engine/text/settings.h"
#include "engine/text/token_model.h"
#include "engine/text/utf8.h"

namespace ty::tokenizing {
namespace {

/// Takes the longest token again and again. A word that this cannot finish is unknown as a whole.
class WordPiece {
public:
    WordPiece(const Json& model, const Vocabulary& vocabulary)
        : vocabulary_(vocabulary),
          unknown_(setting<std::string>(model, "unk_token")),
          maxCodes_(setting<std::size_t>(model, "max_input_chars_per_word")),
          starts_(vocabulary.entries()) {
        const auto prefix = setting<std::string>(model, "continuing_subword_prefix");
        std::vector<TokenTrie::Entry> entries;
        for (const auto& [token, id] : vocabulary.entries()) {
            if (token.starts_with(prefix))
                entries.push_back({token.substr(prefix.size()), id});
        }
        continuations_ = TokenTrie(std::move(entries));
    }

    void operator()(std::string_view word, TokenIds& ids) const {
        const std::size_t before = ids.size();
        if (countCodes(word) > maxCodes_ || !appendTokens(word, ids)) {
            ids.resize(before);
            ids.push_back(vocabulary_.idOfUnknown(unknown_));
        }
    }

private:
    bool appendTokens(std::string_view word, TokenIds& ids) const {
        for (const TokenTrie* trie = &starts_; !word.empty(); trie = &continuations_) {
            const auto match = trie->longestPrefix(word);
            if (!match)
                return false;
            ids.push_back(match->value);
            word.remove_prefix(match->length);
        }
        return true;
    }

    const Vocabulary& vocabulary_;
    std::string unknown_;
    std::size_t maxCodes_;
    TokenTrie starts_;
    TokenTrie continuations_;
};

} // namespace

TokenModel readWordPiece(const Json& model, const Vocabulary& vocabulary) {
    return WordPiece(model, vocabulary);
}

} // namespace ty::tokenizing
