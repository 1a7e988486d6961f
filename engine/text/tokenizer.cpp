#include "engine/text/tokenizer.h"

#include "engine/text/added_tokens.h"
#include "engine/text/byte_tokens.h"
#include "engine/text/decoder.h"
#include "engine/text/post_processor.h"
#include "engine/text/pre_tokenizer.h"
#include "engine/text/settings.h"
#include "engine/text/token_model.h"

namespace ty {

struct Tokenizer::Parts {
    explicit Parts(const Json& file);

    void split(std::string_view text, tokenizing::PieceSink takePiece,
               const tokenizing::AddedTokens::IdSink& takeAdded) const;
    tokenizing::TokenizedText tokenize(std::string_view text) const;

    std::unique_ptr<const tokenizing::Vocabulary> vocabulary;
    tokenizing::TokenModel model;
    tokenizing::Normalizer normalizer;
    tokenizing::AddedTokens added;
    tokenizing::PreTokenizer preTokenizer;
    tokenizing::Truncation truncation;
    tokenizing::PostProcessor postProcessor;
    tokenizing::Decoder decoder;
    std::optional<std::int64_t> padId;
    bool isByteLevel = false;
};

Tokenizer::Parts::Parts(const Json& file) {
    using namespace tokenizing;
    if (!findSetting(file, "model"))
        fail("it has no 'model', so it is not a tokenizer.json");
    if (const auto version = settingOr<std::string>(file, "version", "1.0"); version != "1.0")
        fail("the tokenizer version '{}' is not supported", version);

    const auto read = [&](const char* key, const std::function<void(const Json&)>& readComponent) {
        const Json absent;
        const Json* component = findSetting(file, key);
        withErrorContext(key, [&] { readingJson([&] { readComponent(component ? *component : absent); }); });
    };
    read("model", [&](const Json& component) {
        // Another type of model is refused by its name, and not for the form of its vocabulary.
        modelTypeOf(component);
        vocabulary = std::make_unique<Vocabulary>(component.at("vocab"));
        model = readTokenModel(component, *vocabulary);
    });
    read("normalizer", [&](const Json& component) {
        normalizer = Normalizer(component);
        isByteLevel |= hasStep(component, "normalizers", "ByteLevel");
    });
    read("pre_tokenizer", [&](const Json& component) {
        preTokenizer = PreTokenizer(component);
        isByteLevel |= hasStep(component, "pretokenizers", "ByteLevel");
    });
    read("added_tokens", [&](const Json& list) { added = AddedTokens(list, *vocabulary, normalizer); });
    read("truncation", [&](const Json& component) { truncation = Truncation::of(component); });
    read("post_processor", [&](const Json& component) { postProcessor = PostProcessor(component); });
    read("decoder", [&](const Json& component) { decoder = Decoder(component); });
    read("padding", [&](const Json& component) {
        if (!component.is_null())
            padId = readId(component.at("pad_id"));
    });
    for (const char* token : {"[PAD]", "<pad>"}) {
        if (!padId && added.isSpecial(token))
            padId = added.idOf(token);
    }
}

void Tokenizer::Parts::split(std::string_view text, tokenizing::PieceSink takePiece,
                             const tokenizing::AddedTokens::IdSink& takeAdded) const {
    using namespace tokenizing;
    if (text.size() > maxTextBytes)
        fail("the text is longer than {} MiB", maxTextBytes >> 20U);
    if (const auto offset = findInvalidUtf8(text))
        fail("the text is not valid UTF-8 at byte {}", *offset);
    if (text.empty())
        return;
    const PieceSink preTokenize = preTokenizer.feeding(std::move(takePiece), allowedBytes(text.size()));
    const auto normalize = [&](Piece raw) {
        const PieceWriter normalized = normalizer.normalize(raw, allowedBytes(raw.text.size()));
        added.split(normalized.piece(), true, preTokenize, takeAdded);
    };
    added.split({text, nextBoundary(text, 0)}, false, normalize, takeAdded);
}

tokenizing::TokenizedText Tokenizer::Parts::tokenize(std::string_view text) const {
    tokenizing::TokenizedText result;
    const auto takePiece = [&](tokenizing::Piece piece) {
        const std::size_t begin = result.ids.size();
        model(piece.text, result.ids);
        result.pieces.push_back({begin, result.ids.size()});
    };
    split(text, takePiece, [&](std::int64_t id) { result.ids.push_back(id); });
    return result;
}

Tokenizer::Tokenizer(std::string_view json) {
    if (json.size() > tokenizing::maxFileBytes)
        fail("a tokenizer may be at most {} MiB long", tokenizing::maxFileBytes >> 20U);
    readingJson([&] { parts_ = std::make_shared<Parts>(parseJson(json)); });
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           const EncodeOptions& options) const {
    std::vector<tokenizing::TokenizedText> texts;
    texts.push_back(parts_->tokenize(text));
    if (pair)
        texts.push_back(withErrorContext("the second text", [&] { return parts_->tokenize(*pair); }));

    tokenizing::Truncation truncation = parts_->truncation;
    if (options.maxLength)
        truncation.maxLength = options.maxLength;
    const bool isTruncated =
        truncation.apply(texts, parts_->postProcessor.specialCount(texts.size(), options.addsSpecialTokens));
    Encoding encoding = parts_->postProcessor.join(texts, options.addsSpecialTokens);
    encoding.isTruncated = isTruncated;
    return encoding;
}

std::string Tokenizer::decode(std::span<const std::int64_t> ids, bool skipsSpecialTokens) const {
    Texts tokens;
    for (const std::int64_t id : ids) {
        auto token = parts_->added.tokenOf(id);
        if (!token)
            token = parts_->vocabulary->tokenOf(id);
        if (token && !(skipsSpecialTokens && parts_->added.isSpecial(*token)))
            tokens.emplace_back(*token);
    }
    return parts_->decoder.decode(std::move(tokens));
}

Texts Tokenizer::piecesOf(std::string_view text) const {
    Texts pieces;
    parts_->split(
        text, [&](tokenizing::Piece piece) { pieces.emplace_back(piece.text); }, [](std::int64_t) {});
    return pieces;
}

std::string Tokenizer::labelOf(std::int64_t id) const {
    if (const auto added = parts_->added.tokenOf(id))
        return std::string(*added);
    const std::string_view token = parts_->vocabulary->tokenOf(id).value_or("");
    if (!parts_->isByteLevel)
        return std::string(token);
    return tokenizing::repairUtf8(tokenizing::bytesOfByteLevel(token), [](std::string_view bytes) {
        return join(bytes, "", [](unsigned char byte) { return std::format("\\x{:02x}", byte); });
    });
}

std::optional<std::int64_t> Tokenizer::idOf(std::string_view token) const {
    const auto added = parts_->added.idOf(token);
    return added ? added : parts_->vocabulary->idOf(token);
}

std::optional<std::int64_t> Tokenizer::padId() const { return parts_->padId; }

std::int64_t Tokenizer::size() const {
    const auto& entries = parts_->vocabulary->entries();
    return 1 + std::max<std::int64_t>({entries.empty() ? -1 : entries.back().value, parts_->added.highestId(),
                                       parts_->postProcessor.highestId(), parts_->padId.value_or(-1)});
}

} // namespace ty
