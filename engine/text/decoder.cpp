#include "engine/text/decoder.h"

#include "engine/text/byte_tokens.h"
#include "engine/text/pattern.h"
#include "engine/text/pre_tokenizer.h"
#include "engine/text/settings.h"

#include <array>

namespace ty::tokenizing {
namespace {

/// `from` must not be empty.
void replaceEvery(std::string& text, std::string_view from, std::string_view to) {
    std::string result;
    std::size_t done = 0;
    for (std::size_t found = text.find(from); found != std::string::npos; found = text.find(from, done)) {
        result.append(text, done, found - done).append(to);
        done = found + from.size();
    }
    if (done > 0)
        text = result.append(text, done);
}

void removeSpacesBeforePunctuation(std::string& token) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> fixes{
        {{" .", "."},
         {" ?", "?"},
         {" !", "!"},
         {" ,", ","},
         {" ' ", "'"},
         {" n't", "n't"},
         {" 'm", "'m"},
         {" do not", " don't"},
         {" 's", "'s"},
         {" 've", "'ve"},
         {" 're", "'re"}}};
    for (const auto& [from, to] : fixes)
        replaceEvery(token, from, to);
}

Decoder::Step joiningWordPieces(std::string prefix, bool cleansUp) {
    return [prefix = std::move(prefix), cleansUp](Texts& tokens, std::size_t /*allowed*/) {
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            if (i > 0)
                tokens[i] = tokens[i].starts_with(prefix) ? tokens[i].substr(prefix.size()) : ' ' + tokens[i];
            if (cleansUp)
                removeSpacesBeforePunctuation(tokens[i]);
        }
    };
}

Decoder::Step restoringSpaces(std::string mark, PrependScheme scheme) {
    return [mark = std::move(mark), scheme](Texts& tokens, std::size_t /*allowed*/) {
        for (std::size_t i = 0; i < tokens.size(); ++i)
            replaceEvery(tokens[i], mark, i == 0 && scheme != PrependScheme::Never ? "" : " ");
    };
}

Decoder::Step replacingInTokens(Pattern pattern, std::string content, std::string contentInLast) {
    return [pattern = std::move(pattern), content = std::move(content),
            contentInLast = std::move(contentInLast)](Texts& tokens, std::size_t allowed) {
        for (std::string& token : tokens) {
            PieceWriter writer(allowed);
            pattern.replace({token}, &token == &tokens.back() ? contentInLast : content, writer);
            token = writer.piece().text;
            allowed -= token.size();
        }
    };
}

Decoder::Step strippingTokens(std::string character, std::size_t atStart, std::size_t atEnd) {
    return [=, character = std::move(character)](Texts& tokens, std::size_t /*allowed*/) {
        for (std::string& token : tokens) {
            std::string_view kept = token;
            for (std::size_t i = 0; i < atStart && kept.starts_with(character); ++i)
                kept.remove_prefix(character.size());
            for (std::size_t i = 0; i < atEnd && kept.ends_with(character); ++i)
                kept.remove_suffix(character.size());
            token = std::string(kept);
        }
    };
}

void fuseTokens(Texts& tokens, std::size_t /*allowed*/) { tokens = {join(tokens, "")}; }

void decodeByteLevel(Texts& tokens, std::size_t /*allowed*/) {
    tokens = {repairUtf8(join(tokens, "", bytesOfByteLevel),
                         [](std::string_view) { return std::string(replacementCharacter); })};
}

/// If a run of bytes is not valid as a whole, each of them is lost.
void decodeByteFallback(Texts& tokens, std::size_t /*allowed*/) {
    Texts result;
    std::string bytes;
    const auto flush = [&] {
        if (findInvalidUtf8(bytes))
            result.insert(result.end(), bytes.size(), std::string(replacementCharacter));
        else if (!bytes.empty())
            result.push_back(bytes);
        bytes.clear();
    };
    for (std::string& token : tokens) {
        if (const auto byte = byteOfFallbackToken(token)) {
            bytes += *byte;
        } else {
            flush();
            result.push_back(std::move(token));
        }
    }
    flush();
    tokens = std::move(result);
}

Decoder::Step readDecoderStep(const Json& step) {
    const auto text = [&](const char* key) { return setting<std::string>(step, key); };
    const std::string type = text("type");
    if (type == "WordPiece")
        return joiningWordPieces(text("prefix"), setting<bool>(step, "cleanup"));
    if (type == "ByteLevel")
        return decodeByteLevel;
    if (type == "Metaspace")
        return restoringSpaces(characterSetting(step, "replacement"), readPrependScheme(step));
    if (type == "BPEDecoder")
        return replacingInTokens(Pattern::literal(text("suffix")), " ", "");
    if (type == "ByteFallback")
        return decodeByteFallback;
    if (type == "Fuse")
        return fuseTokens;
    if (type == "Strip")
        return strippingTokens(characterSetting(step, "content"), setting<std::size_t>(step, "start"),
                               setting<std::size_t>(step, "stop"));
    if (type == "Replace")
        return replacingInTokens(Pattern::of(step), text("content"), text("content"));
    return [type](Texts&, std::size_t) { withErrorContext("decoder", [&] { refuseType(type); }); };
}

} // namespace

Decoder::Decoder(const Json& component) : separator_(component.is_null() ? " " : "") {
    for (const Json* step : stepsOf(component, "decoders"))
        steps_.push_back(readDecoderStep(*step));
}

std::string Decoder::decode(Texts tokens) const {
    std::size_t bytes = tokens.size();
    for (const std::string& token : tokens)
        bytes += token.size();
    for (const Step& step : steps_)
        step(tokens, allowedBytes(bytes));
    return join(tokens, separator_);
}

} // namespace ty::tokenizing
