// Translates the preprocessing settings of transformers and timm into an Input's attributes.

#include "engine/io/shipped/shipped_files.h"
#include "engine/io/shipped/shipped_settings.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

// Pillow's numbers for its filters.
constexpr int pillowBilinear = 2;
constexpr int pillowBicubic = 3;

/// What a size that is one number stands for.
enum class LoneSize : std::uint8_t { Square, ShortSide };

/// What an image processor of transformers does where its file says nothing.
struct ProcessorFamily {
    std::string_view names; ///< Of its processors and model types, in lower case without underscores.
    LoneSize size;
    int filter;
    bool crops;
};

constexpr auto processorFamilies = std::to_array<ProcessorFamily>({
    {" vit swin swinv2 segformer rtdetr ", LoneSize::Square, pillowBilinear, false},
    {" siglip blip ", LoneSize::Square, pillowBicubic, false},
    {" deit beit ", LoneSize::Square, pillowBicubic, true},
    {" clip bit dinov2 ", LoneSize::ShortSide, pillowBicubic, true},
    {" mobilenetv1 mobilenetv2 mobilevit ", LoneSize::ShortSide, pillowBilinear, true},
    {" convnext resnet regnet ", LoneSize::ShortSide, pillowBilinear, false},
    {" detr conditionaldetr deformabledetr tabletransformer ", LoneSize::ShortSide, pillowBilinear, false},
});

/// "vit" for ViTImageProcessorFast.
std::string kindOfProcessor(const Json& processor, const std::string& modelType) {
    std::string kind = lowerCase(
        processor.value("image_processor_type", processor.value("feature_extractor_type", modelType)));
    std::erase_if(kind, [](char letter) { return letter == '_' || letter == '-'; });
    return kind.substr(0, std::min(kind.find("imageprocessor"), kind.find("featureextractor")));
}

const ProcessorFamily& familyOfProcessor(const std::string& kind) {
    const auto* found = std::ranges::find_if(processorFamilies, [&](const ProcessorFamily& family) {
        return family.names.find(" " + kind + " ") != std::string_view::npos;
    });
    if (found == processorFamilies.end())
        fail("its kind of image processor, '{}', is not one that can be followed", kind);
    return *found;
}

Reals numbersIn(const Json& json) { return json.is_array() ? json.get<Reals>() : Reals{json.get<float>()}; }

Integers sidesIn(const Json& size) {
    if (size.is_object())
        return {size.at("height").get<std::int64_t>(), size.at("width").get<std::int64_t>()};
    return size.is_array() ? size.get<Integers>() : Integers(2, size.get<std::int64_t>());
}

void setCrop(Attributes& settings, std::int64_t shortSide, const Integers& sides) {
    if (std::ranges::any_of(sides, [&](std::int64_t side) { return side > shortSide; }))
        fail("it crops more than it has resized a picture to");
    settings["resize"] = std::string("crop");
    settings["short_side"] = shortSide;
    settings["picture_size"] = sides;
    settings["crop_rounding"] = std::string("down");
}

void setSizes(Attributes& settings, const Json& processor, const ProcessorFamily& family) {
    constexpr std::int64_t leastSideThatConvNextStretches = 384;
    const Json& size = processor.at("size");
    const bool crops = statedOr(processor, "do_center_crop", family.crops);
    const bool hasShortSide =
        size.is_number() ? family.size == LoneSize::ShortSide : size.contains("shortest_edge");
    if (!hasShortSide) {
        if (crops && sidesIn(processor.at("crop_size")) != sidesIn(size))
            fail("it stretches a picture and then crops it");
        settings["picture_size"] = sidesIn(size);
        return;
    }
    const auto side = (size.is_number() ? size : size["shortest_edge"]).get<std::int64_t>();
    if (family.names.starts_with(" convnext ")) {
        const double fraction = std::clamp(statedOr(processor, "crop_pct", 0.875), 0.1, 1.0);
        settings["picture_size"] = Integers(2, side);
        if (side > 0 && side < leastSideThatConvNextStretches)
            setCrop(settings, static_cast<std::int64_t>(static_cast<double>(side) / fraction),
                    Integers(2, side));
    } else if (crops) {
        setCrop(settings, side, sidesIn(processor.at("crop_size")));
    } else {
        settings["short_side"] = side;
        const std::int64_t longest = size.is_number() ? statedOr<std::int64_t>(processor, "max_size", 0)
                                                      : statedOr<std::int64_t>(size, "longest_edge", 0);
        if (longest > 0)
            settings["long_side"] = longest;
    }
}

} // namespace

Attributes pictureSettingsOfProcessor(const Json& processor, const std::string& modelType) {
    const std::string kind = kindOfProcessor(processor, modelType);
    const ProcessorFamily& family = familyOfProcessor(kind);
    const int filter = statedOr(processor, "resample", family.filter);
    if (filter != pillowBilinear && filter != pillowBicubic)
        fail("its resample is {}, and only 2 and 3, bilinear and bicubic, can be followed", filter);
    Attributes settings{{"filter", std::string(filter == pillowBicubic ? "bicubic" : "bilinear")},
                        {"scale", statedOr(processor, "do_rescale", true)
                                      ? statedOr(processor, "rescale_factor", 1.F / 255)
                                      : 1.F}};
    if (statedOr(processor, "do_resize", true))
        setSizes(settings, processor, family);
    else if (statedOr(processor, "do_center_crop", family.crops))
        fail("it crops a picture without resizing it");
    const bool isMobileVit = kind == "mobilevit";
    if (!isMobileVit && statedOr(processor, "do_normalize", kind != "rtdetr")) {
        settings["mean"] = numbersIn(processor.at("image_mean"));
        settings["deviation"] = numbersIn(processor.at("image_std"));
    }
    if (isMobileVit &&
        statedOr(processor, "do_flip_channel_order", statedOr(processor, "do_flip_channels", true)))
        settings["channel_order"] = std::string("bgr");
    return settings;
}

Attributes pictureSettingsOfTimm(const Json& pretrained) {
    const auto filter = pretrained.at("interpolation").get<std::string>();
    if (filter != "bilinear" && filter != "bicubic")
        fail("its interpolation is {}, and only bilinear and bicubic can be followed", filter);
    const auto size = pretrained.at("input_size").get<Integers>();
    const float fraction = statedOr(pretrained, "crop_pct", 0.875F);
    const auto mode = statedOr<std::string>(pretrained, "crop_mode", "center");
    const bool crops = mode == "center" && size.size() == 3 && size[1] == size[2];
    if (size.size() != 3 || (!crops && (mode != "squash" || fraction != 1)))
        fail("its crop_mode is {} at {}, which cannot be followed", mode, toString(size));
    return {{"resize", std::string(crops ? "crop" : "stretch")},
            {"filter", filter},
            {"crop_fraction", fraction},
            {"picture_size", Integers{size[1], size[2]}},
            {"scale", 1.F / 255},
            {"mean", numbersIn(pretrained.at("mean"))},
            {"deviation", numbersIn(pretrained.at("std"))}};
}

Attributes soundSettingsOfProcessor(const Json& processor) {
    const std::string kind = kindOfProcessor(processor, "wav2vec2");
    const auto rate = processor.at("sampling_rate").get<std::int64_t>();
    if (kind == "wav2vec2" && statedOr(processor, "feature_size", 1) == 1)
        return {
            {"sample_rate", rate},
            {"sound", std::string(statedOr(processor, "do_normalize", true) ? "normalised" : "waveform")}};
    if (kind != "whisper")
        fail("its kind of feature extractor, '{}', is not one that can be followed", kind);
    return {{"sample_rate", rate},
            {"sound", std::string("log-mel")},
            {"clip_length", statedOr<std::int16_t>(processor, "chunk_length", 30) *
                                std::clamp<std::int64_t>(rate, 0, INT32_MAX)},
            {"mel_bins", statedOr<std::int64_t>(processor, "feature_size", 80)},
            {"fft_size", statedOr<std::int64_t>(processor, "n_fft", 400)},
            {"hop_length", statedOr<std::int64_t>(processor, "hop_length", 160)}};
}

} // namespace ty
