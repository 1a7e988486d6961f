#include "engine/text/token_model.h"

#include "engine/text/settings.h"

namespace ty::tokenizing {
namespace {

TokenModel readWordLevel(const Json& model, const Vocabulary& vocabulary) {
    return [&vocabulary, unknown = setting<std::string>(model, "unk_token")](std::string_view piece,
                                                                             TokenIds& ids) {
        const auto id = vocabulary.idOf(piece);
        ids.push_back(id ? *id : vocabulary.idOfUnknown(unknown));
    };
}

std::string impliedModelType(const Json& model) {
    if (findSetting(model, "merges"))
        return "BPE";
    if (findSetting(model, "max_input_chars_per_word"))
        return "WordPiece";
    return model.at("vocab").is_array() ? "Unigram" : "WordLevel";
}

} // namespace

std::string modelTypeOf(const Json& model) {
    std::string type =
        findSetting(model, "type") ? setting<std::string>(model, "type") : impliedModelType(model);
    if (type != "BPE" && type != "Unigram" && type != "WordPiece" && type != "WordLevel")
        refuseType(type);
    return type;
}

TokenModel readTokenModel(const Json& model, const Vocabulary& vocabulary) {
    const std::string type = modelTypeOf(model);
    if (type == "Unigram")
        return readUnigram(model, vocabulary);
    if (!model.at("vocab").is_object())
        fail("the 'vocab' of {} must be an object", type);
    if (type == "BPE")
        return readBpe(model, vocabulary);
    return type == "WordPiece" ? readWordPiece(model, vocabulary) : readWordLevel(model, vocabulary);
}

} // namespace ty::tokenizing
