// GGUF keeps a vocabulary in lists, and names the rest of its tokenizer. This spells both out as a
// tokenizer.json.

#include "engine/formats/json.h"
#include "engine/io/decoders/decoder_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace ty {
namespace {

enum class TokenKind : std::uint8_t { Normal = 1, Unknown, Control, Added };

class GgufVocabulary {
public:
    explicit GgufVocabulary(const GgufHeader& header)
        : header_(header),
          tokens_(setting<Texts>("tokens")),
          kinds_(setting<Integers>("token_type", Integers(tokens_.size(), 1))) {
        if (kinds_.size() != tokens_.size())
            fail("its vocabulary has {} tokens, but kinds for {}", tokens_.size(), kinds_.size());
        for (std::size_t id = 0; id < tokens_.size(); ++id) {
            if (!ids_.try_emplace(tokens_[id], id).second)
                continue;
            addNewKey(vocabulary_, tokens_[id], id);
            if (is(id, TokenKind::Unknown) || is(id, TokenKind::Control) || is(id, TokenKind::Added))
                added_.push_back({{"id", id},
                                  {"content", tokens_[id]},
                                  {"single_word", false},
                                  {"lstrip", false},
                                  {"rstrip", false},
                                  {"normalized", false},
                                  {"special", !is(id, TokenKind::Added)}});
        }
    }

    Json json() && {
        const auto model = setting<std::string>("model");
        if (model != "gpt2" && model != "llama")
            fail("its kind of vocabulary, {}, is not supported; give --tokenizer", model);
        Json whole = model == "gpt2" ? byteLevel() : sentencePiece();
        whole["model"]["type"] = "BPE";
        whole["model"]["vocab"] = std::move(vocabulary_);
        whole["added_tokens"] = std::move(added_);
        return whole;
    }

private:
    template <class T>
    T setting(const std::string& key, std::optional<T> fallback = {}) const {
        return header_.get<T>("tokenizer.ggml." + key, std::move(fallback));
    }

    bool is(std::size_t id, TokenKind kind) const { return kinds_[id] == static_cast<std::int64_t>(kind); }

    const std::string& tokenNamedBy(const std::string& key, std::optional<std::int64_t> fallback = {}) const {
        const auto id = setting<std::int64_t>(key, fallback);
        if (id < 0 || id >= std::ssize(tokens_))
            fail("its {} is not in its vocabulary", key);
        return tokens_[id];
    }

    /// Null if no token goes around a text.
    Json postProcessor(bool usuallyBegins) const {
        Json pieces = Json::array({{{"Sequence", {{"id", "A"}, {"type_id", 0}}}}});
        Json specials = Json::object();
        for (const std::string end : {"bos", "eos"}) {
            if (setting<std::int64_t>("add_" + end + "_token", end == "bos" && usuallyBegins ? 1 : 0) == 0)
                continue;
            const std::string& token = tokenNamedBy(end + "_token_id");
            pieces.insert(end == "bos" ? pieces.begin() : pieces.end(),
                          Json{{"SpecialToken", {{"id", token}, {"type_id", 0}}}});
            specials[token] = {
                {"id", token}, {"ids", Json::array({ids_.at(token)})}, {"tokens", Json::array({token})}};
        }
        if (specials.empty())
            return nullptr;
        Json pair = pieces;
        pair.push_back({{"Sequence", {{"id", "B"}, {"type_id", 1}}}});
        return {
            {"type", "TemplateProcessing"}, {"single", pieces}, {"pair", pair}, {"special_tokens", specials}};
    }

    Json byteLevel() const {
        const auto name = setting<std::string>("pre", "unstated");
        const bool isLlama3 = name == "llama-bpe" || name == "llama3" || name == "llama-v3";
        const bool hasOwnPattern = isLlama3 || name == "qwen2";
        if (!hasOwnPattern && name != "gpt-2" && name != "smollm")
            fail("its pre-tokenizer, {}, is not supported; give --tokenizer", name);

        const Json bytes{{"type", "ByteLevel"},
                         {"add_prefix_space", false},
                         {"trim_offsets", false},
                         {"use_regex", !hasOwnPattern}};
        Json steps = Json::array();
        if (name == "smollm")
            steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
        if (hasOwnPattern) {
            const std::string pattern =
                std::string(R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})") +
                (isLlama3 ? "{1,3}" : "") + R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
            steps.push_back({{"type", "Split"},
                             {"pattern", {{"Regex", pattern}}},
                             {"behavior", "Isolated"},
                             {"invert", false}});
        }
        steps.push_back(bytes);
        return {{"normalizer", name == "qwen2" ? Json{{"type", "NFC"}} : Json()},
                {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}}},
                {"post_processor", postProcessor(isLlama3)},
                {"decoder", bytes},
                {"model", {{"merges", setting<Texts>("merges")}, {"ignore_merges", isLlama3}}}};
    }

    /// SentencePiece joins any two pieces that make a token, the one with the best score first.
    Json mergesByScore() const {
        constexpr std::size_t longestPiece = 256;
        const auto scores = setting<std::vector<double>>("scores");
        if (scores.size() != tokens_.size() ||
            std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
            fail("its vocabulary needs a score for each token");
        std::vector<std::tuple<double, std::size_t, std::size_t>> merges;
        for (std::size_t id = 0; id < tokens_.size(); ++id) {
            const std::string_view token = is(id, TokenKind::Normal) ? tokens_[id] : std::string_view();
            if (token.size() > longestPiece)
                fail("its token {} is longer than {} bytes", id, longestPiece);
            for (std::size_t cut = 1; cut < token.size(); ++cut) {
                if (ids_.contains(token.substr(0, cut)) && ids_.contains(token.substr(cut)))
                    merges.emplace_back(-scores[id], ids_.at(token.substr(0, cut)),
                                        ids_.at(token.substr(cut)));
            }
        }
        std::ranges::sort(merges);
        Json list = Json::array();
        for (const auto& [rank, left, right] : merges)
            list.push_back(Json::array({tokens_[left], tokens_[right]}));
        return list;
    }

    Json sentencePiece() const {
        const std::string mark = "\u2581";
        const auto replacing = [](const std::string& from, const std::string& to) {
            return Json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
        };
        Json normalizers = Json::array({replacing(" ", mark)});
        Json decoders = Json::array({replacing(mark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
        if (setting<std::int64_t>("add_space_prefix", 1) != 0) {
            normalizers.insert(normalizers.begin(), Json{{"type", "Prepend"}, {"prepend", mark}});
            decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
        }
        return {{"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}},
                {"post_processor", postProcessor(true)},
                {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
                {"model",
                 {{"merges", mergesByScore()},
                  {"unk_token", tokenNamedBy("unknown_token_id", 0)},
                  {"fuse_unk", true},
                  {"byte_fallback", true}}}};
    }

    const GgufHeader& header_;
    Texts tokens_;
    Integers kinds_;
    std::unordered_map<std::string_view, std::size_t> ids_;
    Json vocabulary_ = Json::object();
    Json added_ = Json::array();
};

} // namespace

std::string tokenizerJsonOf(const GgufHeader& header) {
    std::string text;
    readingJson([&] { text = GgufVocabulary(header).json().dump(); });
    return text;
}

} // namespace ty
