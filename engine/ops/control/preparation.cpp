#include "engine/ops/control/preparation.h"

#include "engine/media/sound.h"
#include "engine/ops/common/picture_axes.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/control/interface.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// An empty label keeps it out of the inspector.
AttributeSpec setting(std::string name, std::string label, AttributeKind kind, std::string help) {
    return {.name = std::move(name), .label = std::move(label), .kind = kind, .help = std::move(help)};
}

void checkNormalisation(const NodeContext& context, const Shape& shape) {
    const std::optional<PictureAxes> axes = pictureAxesOf(shape);
    const Dim channels = axes && axes->channels ? shape[*axes->channels] : Dim(1);
    for (const char* name : {"mean", "deviation"}) {
        const auto* list = context.find<Reals>(name);
        if (list && list->size() > 1 && channels.conflictsWith(std::ssize(*list)))
            fail("its {} has {} numbers; give one, or one for each channel, of which it has {}", name,
                 list->size(), channels.size());
        if (list && !std::ranges::all_of(*list, [](float number) { return std::isfinite(number); }))
            fail("its {} must be finite", name);
    }
    if (const auto* list = context.find<Reals>("deviation"); list && std::ranges::count(*list, 0.0F) > 0)
        fail("its deviation cannot be 0, since pixels are divided by it");
    if (const auto* scale = context.find<float>("scale"); scale && !std::isfinite(*scale))
        fail("its scale must be finite");
}

} // namespace

std::vector<AttributeSpec> pictureAttributes() {
    using enum AttributeKind;
    return {
        choiceAttribute(
            "resize", "Resize", {"stretch", "crop", "letterbox"},
            "How an image gets the input's size: distorted, cut to its middle, or between grey bars."),
        choiceAttribute("filter", "Filter", {"bilinear", "bicubic"}, "How pixels are mixed. Both antialias."),
        setting(
            "short_side", "Short side", Integer,
            "An image's shorter side is scaled to this before a crop, or where the input's sides are open."),
        setting("long_side", "Long side", Integer,
                "Lowers the short side, to keep the longer one within this."),
        setting("crop_fraction", "Crop share", Real,
                "The part of the shorter side that a crop keeps, unless a short side is given."),
        choiceAttribute("crop_rounding", "", {"even", "down"}, "How half of an odd margin is rounded."),
        setting("picture_size", "", IntegerList,
                "The height and width that an image gets if the input's are open."),
        setting("scale", "Scale", Real,
                "Multiplies pixels of 0–255. If empty, a float input gets 0–1, and any other 0–255."),
        setting("mean", "Mean", RealList,
                "Is subtracted from the scaled pixels: one number, or one each for red, green and blue."),
        setting("deviation", "Deviation", RealList,
                "Then divides them: one number, or one for each channel."),
        choiceAttribute("channel_order", "Channels", {"rgb", "bgr"},
                        "The order in which the model takes the colours."),
        setting("doubt", "", Text, "Why the settings beside an imported model could not be followed.")};
}

std::vector<AttributeSpec> textAttributes() {
    using enum AttributeKind;
    return {setting("tokenizer", "", Values,
                    "The bytes of a tokenizer.json, which turns text into this input's ids."),
            {.name = "tokens",
             .label = "Tokens",
             .kind = Text,
             .choices = {{std::string("words"), "words"}, {std::string("characters"), "characters"}},
             .help = "What a tokenizer that is fitted to the training data splits text into."},
            setting("max_tokens", "Most tokens", Integer, "Longer text is cut short."),
            setting("phonemes", "", TextList, "The phoneme that each id stands for, in a Piper voice."),
            setting("voice", "", Text, "The voice of eSpeak NG that turns text into those phonemes."),
            setting("text", "", TextList, "The sentence, or the pair, that the samples were made from.")};
}

std::vector<AttributeSpec> soundAttributes() {
    using enum AttributeKind;
    return {
        setting("sample_rate", "Sample rate", Integer, "Sound is resampled to this many samples a second."),
        choiceAttribute("sound", "Sound as", {"waveform", "normalised", "log-mel"},
                        "The samples, those with a mean of 0 and a deviation of 1, or Whisper's features."),
        setting("clip_length", "Clip length", Integer, "Sound is cut or padded to this many samples."),
        integerAttribute("mel_bins", "Mel bins", 80, "The frequency bands of log-mel features."),
        integerAttribute("fft_size", "FFT size", 400, "The samples in a frame of log-mel features."),
        integerAttribute("hop_length", "Hop", 160, "The samples from one such frame to the next.")};
}

std::vector<AttributeSpec> tableAttributes() {
    return {
        setting("columns", "Columns", AttributeKind::TextList,
                "The columns of a table that it takes, in order. A table with a header is matched to them."),
        setting("column_encoding", "", AttributeKind::Text,
                "For each column, its categories or what fills its gaps, as JSON. Training fits it.")};
}

std::vector<AttributeSpec> presentationAttributes() {
    using enum AttributeKind;
    return {choiceAttribute("presents", "Presents", Texts(presentationNames.begin(), presentationNames.end()),
                            "What the values mean, and so how they are shown."),
            setting("threshold", "Threshold", Real, "The least score of a box that is shown."),
            setting("sample_rate", "Sample rate", Integer, "The samples in a second of the sound."),
            setting("label", "Label column", Text, "The column of a table that holds the right answers."),
            setting("target_deviation", "", Real,
                    "The unit in which a regression's loss is measured. Training fits it.")};
}

void checkPreparation(const NodeContext& context, const Shape& shape) {
    constexpr std::int64_t mostSide = 1 << 14;
    constexpr auto ranges = std::to_array<std::tuple<std::string_view, std::int64_t, std::int64_t>>(
        {{"short_side", 1, mostSide},
         {"long_side", 1, mostSide},
         {"max_tokens", 1, maxElements},
         {"sample_rate", leastSampleRate, mostSampleRate},
         {"clip_length", 1, mostSoundSamples},
         {"mel_bins", 1, 1'024},
         {"fft_size", 2, 1 << 14},
         {"hop_length", 1, 1 << 14}});
    for (const auto& [name, least, most] : ranges) {
        if (const std::int64_t value = settingOf(context.node(), name, least); value < least || value > most)
            fail("its {} must be from {} to {}", name, least, most);
    }
    if (const float share = settingOf(context.node(), "crop_fraction", 1.F); !(share >= 0.1F && share <= 1))
        fail("its crop_fraction must be from 0.1 to 1");
    if (const Integers sides = settingOf(context.node(), "picture_size", Integers{1, 1});
        sides.size() != 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > mostSide)
        fail("its picture_size must be a height and a width from 1 to {}", mostSide);
    if (context.node().is(own::input))
        checkNormalisation(context, shape);
}

bool isIrrelevantPreparation(const Node& node, std::string_view attribute) {
    const auto isAmong = [&](const std::vector<AttributeSpec>& specs) {
        return std::ranges::count(specs, attribute, &AttributeSpec::name) > 0;
    };
    using enum Presentation;
    if (const Presentation shown = presentationOf(node); node.is(own::output))
        return (attribute == "sample_rate" && shown != Sound) ||
               (attribute == "threshold" && shown != DetrBoxes && shown != YoloBoxes && shown != Boxes);
    const std::size_t rank = settingOf<Shape>(node, "shape").size();
    const bool isSound = node.attributes.contains("sample_rate");
    const bool crops = settingOf<std::string>(node, "resize") == "crop";
    if (isAmong(pictureAttributes()))
        return !mayHoldPixels(node) || isSound || node.attributes.contains("column_encoding") ||
               (attribute == "crop_fraction" && !crops) ||
               (attribute == "short_side" && !crops && rank < 4) ||
               (attribute == "long_side" && !node.attributes.contains("short_side"));
    if (isAmong(textAttributes()))
        return !isInteger(statedElement(node)) || takesText(node) != (attribute == "max_tokens");
    if (attribute == "sample_rate")
        return !isFloat(statedElement(node)) || rank > 3 || node.attributes.contains("columns");
    if (isAmong(soundAttributes()))
        return !isSound || (attribute != "sound" && attribute != "clip_length" &&
                            settingOf<std::string>(node, "sound") != "log-mel");
    return attribute == "columns" && (rank > 2 || isSound || takesText(node));
}

Presentation presentationOf(const Node& output) {
    const auto* found = std::ranges::find(presentationNames, settingOf<std::string>(output, "presents"));
    return static_cast<Presentation>(found == presentationNames.end() ? 0
                                                                      : found - presentationNames.begin());
}

void setPresentation(Node& output, Presentation presentation) {
    output.attributes["presents"] = std::string(presentationNames.at(static_cast<std::size_t>(presentation)));
}

bool takesText(const Node& input) {
    return input.attributes.contains("tokenizer") || input.attributes.contains("phonemes");
}

void requireKnownPreparation(const Node& input) {
    const bool isSettled = input.attributes.contains("scale") || input.attributes.contains("sample_rate");
    if (const auto* doubt = attributeOf<std::string>(input, "doubt"); doubt && !isSettled)
        fail("{}: {}; say how to prepare its data with --preprocess, --sample-rate or --tokenizer, or in the "
             "inspector",
             interfaceName(input), *doubt);
}

} // namespace ty::ops
