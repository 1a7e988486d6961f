#include "engine/text/normalizer.h"

#include "engine/text/byte_tokens.h"
#include "engine/text/character_classes.h"
#include "engine/text/character_map.h"
#include "engine/text/normal_forms.h"
#include "engine/text/pattern.h"
#include "engine/text/settings.h"

namespace ty::tokenizing {
namespace {

/// `map` gets each code point, and a function that writes one.
template <class Map>
Normalizer::Step mappingCodes(Map map) {
    return [map](Piece piece, PieceWriter& writer) {
        for (std::size_t position = 0; position < piece.text.size();) {
            const bool isLead = position < piece.leadBytes;
            map(takeCode(piece.text, position), [&](char32_t code) { writer.add(code, isLead); });
        }
    };
}

Normalizer::Step removingCodes(bool (*isRemoved)(char32_t)) {
    return mappingCodes([isRemoved](char32_t code, const auto& write) {
        if (!isRemoved(code))
            write(code);
    });
}

Normalizer::Step lowerCasing() {
    return mappingCodes([](char32_t code, const auto& write) {
        write(lowerCaseOf(code));
        // The dotted capital I is the only letter whose lower case has two code points.
        if (code == 0x130)
            write(0x307);
    });
}

Normalizer::Step cleaningForBert() {
    return mappingCodes([](char32_t code, const auto& write) {
        if (code == '\t' || code == '\n' || code == '\r')
            write(' ');
        else if (code != 0xFFFD && !isControl(code))
            write(isWhitespace(code) ? ' ' : code);
    });
}

Normalizer::Step spacingChinese() {
    return mappingCodes([](char32_t code, const auto& write) {
        const bool isSpaced = isChinese(code);
        if (isSpaced)
            write(' ');
        write(code);
        if (isSpaced)
            write(' ');
    });
}

Normalizer::Step cleaningForNmt() {
    return mappingCodes([](char32_t code, const auto& write) {
        constexpr std::u32string_view spaces =
            U"\t\n\f\r\x1680\x200B\x200C\x200D\x200E\x200F\x2028\x2029\x2581\xFEFF\xFFFD";
        if (spaces.find(code) != std::u32string_view::npos)
            write(' ');
        else if (code == 0 || (code >= ' ' && code != 0x7F && code != 0x8F && code != 0x9F))
            write(code);
    });
}

Normalizer::Step stripping(bool stripsLeft, bool stripsRight) {
    return [=](Piece piece, PieceWriter& writer) {
        const std::string_view kept = stripsRight ? withoutTrailingWhitespace(piece.text) : piece.text;
        writer.add(piece.slice(stripsLeft ? skipWhitespace(kept, 0) : 0, kept.size()));
    };
}

Normalizer::Step prepending(std::string prefix) {
    return [prefix = std::move(prefix)](Piece piece, PieceWriter& writer) {
        writer.add(prefix, piece.leadBytes > 0);
        writer.add(piece);
    };
}

Normalizer::Step replacing(const Json& step) {
    return [pattern = Pattern::of(step), content = setting<std::string>(step, "content")](
               Piece piece, PieceWriter& writer) { pattern.replace(piece, content, writer); };
}

} // namespace

Normalizer::Normalizer(const Json& component) {
    for (const Json* step : stepsOf(component, "normalizers"))
        addStep(*step);
}

void Normalizer::addStep(const Json& step) {
    const auto type = setting<std::string>(step, "type");
    if (type == "BertNormalizer")
        addBertSteps(step);
    else if (type == "NFC")
        steps_.emplace_back(std::bind_front(writeNormalForm, NormalForm::Nfc));
    else if (type == "NFD")
        steps_.emplace_back(std::bind_front(writeNormalForm, NormalForm::Nfd));
    else if (type == "NFKC")
        steps_.emplace_back(std::bind_front(writeNormalForm, NormalForm::Nfkc));
    else if (type == "NFKD")
        steps_.emplace_back(std::bind_front(writeNormalForm, NormalForm::Nfkd));
    else if (type == "Lowercase")
        steps_.push_back(lowerCasing());
    else if (type == "Strip")
        steps_.push_back(stripping(setting<bool>(step, "strip_left"), setting<bool>(step, "strip_right")));
    else if (type == "StripAccents")
        steps_.push_back(removingCodes(isCombiningMark));
    else if (type == "Replace")
        steps_.push_back(replacing(step));
    else if (type == "Prepend")
        steps_.push_back(prepending(setting<std::string>(step, "prepend")));
    else if (type == "Precompiled")
        steps_.emplace_back(std::bind_front(
            &CharacterMap::write, CharacterMap(setting<std::string>(step, "precompiled_charsmap"))));
    else if (type == "Nmt")
        steps_.push_back(cleaningForNmt());
    else if (type == "ByteLevel")
        steps_.emplace_back(writeByteLevel);
    else
        refuseType(type);
}

void Normalizer::addBertSteps(const Json& step) {
    const bool lowersCase = setting<bool>(step, "lowercase");
    if (setting<bool>(step, "clean_text"))
        steps_.push_back(cleaningForBert());
    if (setting<bool>(step, "handle_chinese_chars"))
        steps_.push_back(spacingChinese());
    if (settingOr(step, "strip_accents", lowersCase)) {
        steps_.emplace_back(std::bind_front(writeNormalForm, NormalForm::Nfd));
        steps_.push_back(removingCodes(isNonspacingMark));
    }
    if (lowersCase)
        steps_.push_back(lowerCasing());
}

PieceWriter Normalizer::normalize(Piece piece, std::size_t allowed) const {
    PieceWriter result(allowed);
    result.add(piece);
    for (const Step& step : steps_) {
        if (result.piece().text.empty())
            break;
        PieceWriter next(allowed);
        step(result.piece(), next);
        result = std::move(next);
    }
    return result;
}

} // namespace ty::tokenizing
