#include "engine/data/inputs/text_inputs.h"

#include "engine/data/inputs/phonemes.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <mutex>

namespace ty {
namespace {

/// A large vocabulary is slow to read, and every sample and edit asks for the same one.
Tokenizer tokenizerIn(const Tensor& file) {
    static std::mutex mutex;
    static std::optional<std::pair<std::string, Tokenizer>> latest;
    const std::scoped_lock lock(mutex);
    if (!latest || latest->first != file.contentHash())
        latest.emplace(file.contentHash(),
                       withErrorContext("its tokenizer", [&] { return Tokenizer(asText(file.bytes())); }));
    return latest->second;
}

} // namespace

std::optional<TokenRole> tokenRoleOf(const Node& input) {
    static const std::map<std::string, TokenRole> roles{
        {"attention_mask", TokenRole::Mask},  {"input_mask", TokenRole::Mask},
        {"token_type_ids", TokenRole::Types}, {"segment_ids", TokenRole::Types},
        {"position_ids", TokenRole::Places},  {"input_lengths", TokenRole::Count}};
    if (ops::takesText(input))
        return TokenRole::Ids;
    const auto found = roles.find(interfaceName(input));
    return found == roles.end() ? std::nullopt : std::optional(found->second);
}

const Node* textInputOf(const Graph& graph) {
    const std::vector<const Node*> inputs = graph.nodesOf(own::input);
    const auto found = std::ranges::find_if(inputs, [](const Node* input) { return ops::takesText(*input); });
    return found == inputs.end() ? nullptr : *found;
}

TextEncoder::TextEncoder(Node input) : input_(std::move(input)) {
    if (const auto* file = attributeOf<Tensor>(input_, "tokenizer"))
        tokenizer_ = withErrorContext(interfaceName(input_), [&] { return tokenizerIn(*file); });
}

std::optional<std::int64_t> TextEncoder::fixedLength() const {
    const auto shape = ops::settingOf<Shape>(input_, "shape");
    return !shape.empty() && shape.back().isKnown() ? std::optional(shape.back().size()) : std::nullopt;
}

Encoding TextEncoder::encode(const Texts& texts) const {
    if (texts.empty() || texts.size() > (tokenizer_ ? 2 : 1))
        fail("{} takes one text{}", interfaceName(input_), tokenizer_ ? " or a pair" : "");
    if (!tokenizer_) {
        const Integers ids = phonemeIdsOf(texts[0], ops::settingOf<std::string>(input_, "voice"),
                                          ops::settingOf<Texts>(input_, "phonemes"));
        return {ids, Integers(ids.size())};
    }
    EncodeOptions options{.maxLength = fixedLength()};
    if (const auto* most = attributeOf<std::int64_t>(input_, "max_tokens"))
        options.maxLength = std::min(options.maxLength.value_or(*most), *most);
    return tokenizer_->encode(
        texts[0], texts.size() > 1 ? std::optional<std::string_view>(texts[1]) : std::nullopt, options);
}

Tensor TextEncoder::valueFor(TokenRole role, const Encoding& encoding, std::int64_t length) const {
    const std::int64_t count = std::ssize(encoding.ids);
    if (role == TokenRole::Count)
        return Tensor::fromIntegers({count});
    const std::int64_t padding = role == TokenRole::Ids && tokenizer_ ? tokenizer_->padId().value_or(0) : 0;
    return Tensor::generate(ElementType::I64, {1, std::max(length, count)}, [&](std::int64_t at) {
        if (role == TokenRole::Places || at >= count)
            return role == TokenRole::Places ? at : padding;
        return role == TokenRole::Mask ? 1 : (role == TokenRole::Ids ? encoding.ids : encoding.typeIds)[at];
    });
}

Texts TextEncoder::labelsOf(const Tensor& ids) const {
    const auto phonemes = ops::settingOf<Texts>(input_, "phonemes");
    Texts labels;
    for (std::int64_t at = 0;
         isInteger(ids.element()) && ids.size() > 0 && !ids.extents().empty() && at < ids.extents().back();
         ++at) {
        const auto id = static_cast<std::int64_t>(ids.at(at));
        labels.push_back(tokenizer_                             ? tokenizer_->labelOf(id)
                         : id >= 0 && id < std::ssize(phonemes) ? phonemes[id]
                                                                : "");
    }
    return labels;
}

TextInputs inputsForText(const Graph& graph, const Texts& texts) {
    const Node* ids = textInputOf(graph);
    if (!ids) {
        for (const Node* input : graph.nodesOf(own::input))
            ops::requireKnownPreparation(*input);
        fail("the model has no tokenizer; put its tokenizer.json beside it, give --tokenizer, or drop that "
             "file on "
             "the window");
    }
    const TextEncoder encoder(*ids);
    const Encoding encoding = encoder.encode(texts);
    if (encoding.ids.empty())
        fail("the text has no tokens");
    TextInputs inputs;
    if (encoding.isTruncated)
        inputs.remark =
            std::format("the text is cut short, to {}", formatCount(std::ssize(encoding.ids), "token"));
    for (const Node* input : graph.nodesOf(own::input)) {
        const std::optional<TokenRole> role = tokenRoleOf(*input);
        if (!role || (role == TokenRole::Ids && input != ids))
            continue;
        const Tensor row = encoder.valueFor(*role, encoding, encoder.fixedLength().value_or(0));
        // An input may have no batch axis, or a batch of a fixed size.
        const auto shape = ops::settingOf<Shape>(*input, "shape", row.type().shape);
        Extents extents = shape.size() == 1 ? Extents{row.size()} : row.extents();
        if (shape.size() == row.extents().size() && shape[0].isKnown())
            extents[0] = shape[0].size();
        inputs.tensors[interfaceName(*input)] = Tensor::generate(
            ElementType::I64, extents, [&](std::int64_t at) { return row.at(at % row.size()); });
        if (!isInteger(statedElement(*input)))
            inputs.tensors[interfaceName(*input)] =
                inputs.tensors[interfaceName(*input)].convertedTo(statedElement(*input));
    }
    return inputs;
}

} // namespace ty
