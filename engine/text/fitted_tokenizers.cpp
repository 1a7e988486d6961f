#include "engine/text/settings.h"
#include "engine/text/tokenizer.h"
#include "engine/text/utf8.h"

#include <unordered_set>

namespace ty {
namespace {

Json wordLevelFile(const Texts& vocabulary, const std::string& unknown) {
    Json vocab = Json::object();
    vocab.get_ref<Json::object_t&>().reserve(vocabulary.size());
    std::unordered_set<std::string_view> seen;
    for (const std::string& token : vocabulary) {
        if (tokenizing::findInvalidUtf8(token))
            fail("piece {} of the vocabulary is not valid UTF-8", vocab.size());
        if (!seen.insert(token).second)
            fail("the vocabulary has '{}' twice", token);
        addNewKey(vocab, token, vocab.size());
    }
    return {{"version", "1.0"},
            {"added_tokens", Json::array()},
            {"normalizer", nullptr},
            {"pre_tokenizer", nullptr},
            {"decoder", nullptr},
            {"model", {{"type", "WordLevel"}, {"unk_token", unknown}, {"vocab", std::move(vocab)}}}};
}

} // namespace

std::string characterTokenizerJson(const Texts& vocabulary) {
    Json file = wordLevelFile(vocabulary, vocabulary.empty() ? "" : vocabulary.front());
    file["pre_tokenizer"] = {{"type", "Split"},
                             {"pattern", {{"Regex", R"([\s\S])"}}},
                             {"behavior", "Isolated"},
                             {"invert", false}};
    file["decoder"] = {{"type", "Fuse"}};
    return file.dump();
}

std::string wordTokenizerJson(const Texts& vocabulary) {
    const Texts specials{"[PAD]", "[UNK]"};
    Json file = wordLevelFile(vocabulary, specials[1]);
    for (std::size_t id = 0; id < specials.size(); ++id) {
        if (!vocabulary.empty() && (id >= vocabulary.size() || vocabulary[id] != specials[id]))
            fail("a vocabulary of words must start with {}", join(specials, " and "));
        file["added_tokens"].push_back({{"id", id},
                                        {"content", specials[id]},
                                        {"single_word", false},
                                        {"lstrip", false},
                                        {"rstrip", false},
                                        {"normalized", false},
                                        {"special", true}});
    }
    file["normalizer"] = {{"type", "BertNormalizer"},
                          {"clean_text", true},
                          {"handle_chinese_chars", true},
                          {"strip_accents", nullptr},
                          {"lowercase", true}};
    file["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
    return file.dump();
}

} // namespace ty
