#include "engine/data/inputs/preprocessing.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/inputs/pixels.h"
#include "engine/ir/imported.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

namespace ty {
namespace {

bool takesColour(const Node& input) {
    const auto* shape = attributeOf<Shape>(input, "shape");
    const std::optional<ops::PictureAxes> axes = shape ? ops::pictureAxesOf(*shape) : std::nullopt;
    return axes && axes->channels && (*shape)[*axes->channels] != Dim(1);
}

} // namespace

const std::vector<Preprocessing>& usualPreprocessings() {
    constexpr float toUnit = 1.0F / 255;
    const Reals mean{0.485F, 0.456F, 0.406F};
    const Reals deviation{0.229F, 0.224F, 0.225F};
    const auto cropped = [](const char* filter) -> Attributes {
        return {{"resize", std::string("crop")},
                {"crop_fraction", 0.875F},
                {"filter", std::string(filter)},
                {"picture_size", Integers{224, 224}}};
    };
    static const std::vector<Preprocessing> all{
        {"unit", "0 to 1", toUnit},
        {"imagenet", "ImageNet's mean and deviation", toUnit, mean, deviation},
        {"raw", "0 to 255"},
        {"signed", "−1 to 1", toUnit, {0.5F}, {0.5F}},
        {"clip",
         "CLIP's mean and deviation",
         toUnit,
         {0.48145466F, 0.4578275F, 0.40821073F},
         {0.26862954F, 0.26130258F, 0.27577711F}},
        {"torchvision", "imagenet on the middle 87.5%", toUnit, mean, deviation, cropped("bilinear")},
        {"timm", "the same with a bicubic filter", toUnit, mean, deviation, cropped("bicubic")},
        {"detr",
         "imagenet with a short side of 800",
         toUnit,
         mean,
         deviation,
         {{"short_side", std::int64_t{800}}, {"long_side", std::int64_t{1'333}}}},
        {"yolo", "unit between grey bars", toUnit, {}, {}, {{"resize", std::string("letterbox")}}},
        {"caffe",
         "BGR less ImageNet's mean",
         1,
         {123.68F, 116.779F, 103.939F},
         {},
         {{"channel_order", std::string("bgr")}}}};
    return all;
}

void setPreprocessing(Node& input, const Preprocessing& preprocessing) {
    input.attributes.erase("channel_order");
    for (const AttributeSpec& spec :
         preprocessing.others.empty() ? std::vector<AttributeSpec>() : ops::pictureAttributes())
        input.attributes.erase(spec.name);
    input.attributes.insert(preprocessing.others.begin(), preprocessing.others.end());
    input.attributes["scale"] = preprocessing.scale;
    for (const auto& [name, numbers] :
         {std::pair{"mean", preprocessing.mean}, {"deviation", preprocessing.deviation}}) {
        input.attributes.erase(name);
        if (!numbers.empty())
            input.attributes[name] = numbers;
    }
}

const Preprocessing* preprocessingOf(const Node& input) {
    // The later presets say more.
    const auto presets = usualPreprocessings() | std::views::reverse;
    const auto found = std::ranges::find_if(presets, [&](const Preprocessing& usual) {
        Node set = input;
        setPreprocessing(set, usual);
        return set.attributes == input.attributes;
    });
    return found == presets.end() ? nullptr : &*found;
}

void applyPreprocessing(Graph& graph, std::string_view name) {
    const auto found = std::ranges::find(usualPreprocessings(), name, &Preprocessing::name);
    if (found == usualPreprocessings().end())
        fail("'{}' is not one of {}", name, join(usualPreprocessings(), ", ", &Preprocessing::name));
    const Graph original = graph;
    std::vector<const Node*> inputs = original.nodesOf(own::input);
    std::erase_if(inputs,
                  [](const Node* input) { return input->hasInput(0) || !ops::mayHoldPixels(*input); });
    // If an Input takes colour images, the others are probably masks or tables, and are left alone.
    if (std::ranges::any_of(inputs, [](const Node* input) { return takesColour(*input); }))
        std::erase_if(inputs, [](const Node* input) { return !takesColour(*input); });
    if (inputs.empty())
        fail("no input of the model takes pictures");
    for (const Node* input : inputs)
        graph.update(input->id, [&](Node& node) { setPreprocessing(node, *found); });
}

bool leavesPixelsUnstated(const Node& input) {
    return takesColour(input) && isFloat(ops::statedElement(input)) && !normalisesPixels(input);
}

void requireStatedPreprocessing(const Graph& graph, const Node& input) {
    ops::requireKnownPreparation(input);
    if (leavesPixelsUnstated(input) && hasImportedNodes(graph))
        fail("{}: the model does not say how pixels become its numbers, and the answers depend on that; give "
             "--preprocess {}, or set the Input's Pixels in the window",
             interfaceName(input), join(usualPreprocessings(), "|", &Preprocessing::name));
}

} // namespace ty
