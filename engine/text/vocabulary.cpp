#include "engine/text/vocabulary.h"

#include "engine/text/byte_tokens.h"
#include "engine/text/settings.h"

namespace ty::tokenizing {

Vocabulary::Vocabulary(const Json& vocab) {
    tokens_.reserve(vocab.size());
    ids_.reserve(vocab.size());
    const auto add = [&](std::string token, std::int32_t id) {
        entries_.push_back({tokens_.emplace_back(std::move(token)), id});
        ids_[tokens_.back()] = id;
    };
    if (vocab.is_object()) {
        for (const auto& [token, id] : vocab.get_ref<const Json::object_t&>())
            add(token, readId(id));
    } else if (vocab.is_array()) {
        for (const Json& scored : vocab)
            add(scored.at(0).get<std::string>(), readId(tokens_.size()));
    } else {
        fail("'vocab' must be an object or a list");
    }
    if (!std::ranges::is_sorted(entries_, {}, &TokenTrie::Entry::value))
        std::ranges::stable_sort(entries_, {}, &TokenTrie::Entry::value);
    for (int byte = 0; byte < 256; ++byte)
        fallbackIds_.push_back(idOf(fallbackToken(byte)).value_or(-1));
}

std::optional<std::int32_t> Vocabulary::idOf(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string_view> Vocabulary::tokenOf(std::int64_t id) const {
    const auto found = std::ranges::lower_bound(entries_, id, {}, &TokenTrie::Entry::value);
    return found == entries_.end() || found->value != id ? std::nullopt : std::optional(found->token);
}

std::int32_t Vocabulary::idOfUnknown(std::string_view token) const {
    const auto id = idOf(token);
    if (!id)
        fail("the text needs the unknown token '{}', which the tokenizer's vocabulary lacks", token);
    return *id;
}

bool Vocabulary::appendFallback(std::string_view text, TokenIds& ids) const {
    if (std::ranges::any_of(text, [&](unsigned char byte) { return fallbackIds_[byte] < 0; }))
        return false;
    for (const unsigned char byte : text)
        ids.push_back(fallbackIds_[byte]);
    return true;
}

} // namespace ty::tokenizing
