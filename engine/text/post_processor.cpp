#include "engine/text/post_processor.h"

#include "engine/text/bounds.h"
#include "engine/text/settings.h"

namespace ty::tokenizing {
namespace {

/// Each step takes a list of these and gives another. The first step gets one for each text.
using ItemGroup = std::vector<PostProcessor::Item>;
using ItemGroups = std::vector<ItemGroup>;

void requireFewItems(std::size_t count) {
    if (count > maxTemplateItems)
        fail("it puts together more than {} special tokens and texts", maxTemplateItems);
}

ItemGroup withTypeId(ItemGroup group, std::int32_t typeId) {
    for (PostProcessor::Item& item : group)
        item.typeId = typeId;
    return group;
}

ItemGroup specialTokensNamed(const Json& step, const std::string& name) {
    const Json& tokens = step.at("special_tokens");
    if (!tokens.contains(name))
        fail("its template has the token '{}', which its special_tokens lack", name);
    ItemGroup group;
    for (const Json& id : listSetting(tokens.at(name), "ids"))
        group.push_back({false, readId(id), 0});
    return group;
}

ItemGroups applyTemplate(const Json& step, const ItemGroups& groups, bool addsSpecialTokens) {
    if (groups.empty() || groups.size() > 2)
        fail("a template needs one or two texts, but the step before it gives {}", groups.size());
    ItemGroups result;
    std::size_t itemCount = 0;
    for (const Json& part : listSetting(step, groups.size() == 1 ? "single" : "pair")) {
        if (const Json* text = findSetting(part, "Sequence")) {
            const std::size_t index = choiceSetting(*text, "id", {"A", "B"});
            if (index == groups.size())
                fail("its template for a single text uses a second one");
            result.push_back(withTypeId(groups[index], readId(text->at("type_id"))));
        } else if (addsSpecialTokens) {
            const Json& token = part.at("SpecialToken");
            result.push_back(withTypeId(specialTokensNamed(step, setting<std::string>(token, "id")),
                                        readId(token.at("type_id"))));
        } else {
            continue;
        }
        itemCount += std::max<std::size_t>(result.back().size(), 1);
        requireFewItems(itemCount);
    }
    return result;
}

/// BERT gives [CLS] A [SEP] B [SEP]. RoBERTa gives <s> A </s> </s> B </s>, all of type 0.
void surround(const Json& step, ItemGroups& groups, bool isRoberta, bool addsSpecialTokens) {
    const std::int32_t start = readId(step.at("cls").at(1));
    const std::int32_t separator = readId(step.at("sep").at(1));
    for (std::size_t i = 0; i < groups.size(); ++i) {
        ItemGroup& group = groups[i];
        if (addsSpecialTokens) {
            if (i == 0 || isRoberta)
                group.insert(group.begin(), {false, i == 0 ? start : separator, 0});
            group.push_back({false, separator, i == 0 ? 0 : 1});
        }
        if (isRoberta)
            group = withTypeId(std::move(group), 0);
    }
}

ItemGroup layOut(const std::vector<const Json*>& steps, std::int32_t textCount, bool addsSpecialTokens) {
    ItemGroups groups;
    for (std::int32_t i = 0; i < textCount; ++i)
        groups.push_back({{true, i, i}});
    for (const Json* step : steps) {
        const auto type = setting<std::string>(*step, "type");
        if (type == "TemplateProcessing")
            groups = applyTemplate(*step, groups, addsSpecialTokens);
        else if (type == "BertProcessing" || type == "RobertaProcessing")
            surround(*step, groups, type == "RobertaProcessing", addsSpecialTokens);
        else if (type != "ByteLevel") // That changes only offsets.
            refuseType(type);
    }
    ItemGroup layout;
    for (const ItemGroup& group : groups)
        layout.insert(layout.end(), group.begin(), group.end());
    requireFewItems(layout.size());
    return layout;
}

} // namespace

PostProcessor::PostProcessor(const Json& component) {
    const std::vector<const Json*> steps = stepsOf(component, "processors");
    for (const std::int32_t textCount : {1, 2})
        layouts_[textCount - 1] = {layOut(steps, textCount, false), layOut(steps, textCount, true)};
}

std::size_t PostProcessor::specialCount(std::size_t textCount, bool addsSpecialTokens) const {
    return std::ranges::count(layouts_[textCount - 1][addsSpecialTokens], false, &Item::isText);
}

Encoding PostProcessor::join(std::span<const TokenizedText> texts, bool addsSpecialTokens) const {
    Encoding encoding;
    for (const Item& item : layouts_[texts.size() - 1][addsSpecialTokens]) {
        if (item.isText)
            encoding.ids.insert(encoding.ids.end(), texts[item.value].ids.begin(),
                                texts[item.value].ids.end());
        else
            encoding.ids.push_back(item.value);
        encoding.typeIds.resize(encoding.ids.size(), item.typeId);
    }
    return encoding;
}

std::int64_t PostProcessor::highestId() const {
    std::int32_t highest = -1;
    for (const auto& layouts : layouts_) {
        for (const Item& item : layouts.back())
            highest = std::max(highest, item.isText ? -1 : item.value);
    }
    return highest;
}

} // namespace ty::tokenizing
