// Operators that decode bytes into numbers. The output's size depends on the data, so they use an
// DynamicShapeKernel.

#include "engine/media/image.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferRaw(const NodeContext& context) {
    if (context.element() != ElementType::String)
        failAt(0, "Decode raw runs on strings, not {}", nameOf(context.element()));
    TensorType result{elementNamedBy(context, "to"), context.shape(0)};
    result.shape.emplace_back();
    return {result};
}

DynamicShapeKernel rawKernel(const NodeContext& context) {
    return [extents = context.extents(0), element = elementNamedBy(context, "to"),
            swaps = !context.flag("little_endian")](const KernelBuffers& buffers) {
        const std::span texts(buffers.in<std::string_view>(0), elementCount(extents));
        const std::size_t length = texts.empty() ? 0 : texts[0].size();
        const std::size_t size = bytesOf(element);
        if (length % size != 0)
            fail("a string of length {} does not hold a whole number of {} values", length, nameOf(element));
        Extents decoded = extents;
        decoded.push_back(static_cast<std::int64_t>(length / size));
        const auto fill = [&](std::byte* data) {
            for (const std::string_view text : texts) {
                if (text.size() != length)
                    fail("the strings must have one length, but have {} and {}", length, text.size());
                for (std::size_t at = 0; at < length; at += size) {
                    const auto value = asBytes(text.substr(at, size));
                    data = swaps ? std::ranges::reverse_copy(value, data).out
                                 : std::ranges::copy(value, data).out;
                }
            }
        };
        return std::vector{Tensor(element, decoded, fill)};
    };
}

Types inferImage(const NodeContext& context) {
    const TensorType& input = context.type(0);
    const bool isOneString = input.element == ElementType::String && !product(input.shape).conflictsWith(1);
    if (!isOneString && !(input.element == ElementType::U8 && input.rank() == 1))
        failAt(0, "expected one string or a list of u8, got {}", toString(input));
    const auto& format = context.get<std::string>("pixel_format");
    Shape shape(context.flag("all_frames") ? 4 : 3);
    if (format != "Stored")
        shape.back() = format == "Grayscale" ? 1 : 3;
    return {{ElementType::U8, shape}};
}

/// Drops alpha. Grey is ITU-R 601's luma, in the fixed-point form that Pillow uses too.
void convertPixel(const std::uint8_t* pixel, std::int64_t channels, const std::string& format,
                  std::uint8_t*& target) {
    const std::int64_t step = channels < 3 ? 0 : 1;
    const std::array colour{pixel[0], pixel[step], pixel[2 * step]};
    if (format == "Stored")
        target = std::copy_n(pixel, channels, target);
    else if (format == "Grayscale")
        *target++ = (colour[0] * 19'595U + colour[1] * 38'470U + colour[2] * 7'471U + 0x8000U) >> 16U;
    else
        target = format == "RGB" ? std::ranges::copy(colour, target).out
                                 : std::ranges::reverse_copy(colour, target).out;
}

DynamicShapeKernel imageKernel(const NodeContext& context) {
    return [input = context.type(0), result = inferImage(context)[0].shape,
            format = context.get<std::string>("pixel_format")](const KernelBuffers& buffers) {
        const Tensor stored =
            decodeImage(input.element == ElementType::String ? *buffers.in<std::string_view>(0)
                                                             : asText({buffers.inputs[0], bytesOf(input)}));
        const std::int64_t channels = stored.extents().back();
        Extents extents(stored.extents().end() - std::ssize(result), stored.extents().end());
        extents.back() = result.back().isKnown() ? result.back().size() : channels;
        const auto fill = [&](std::byte* data) {
            auto* target = reinterpret_cast<std::uint8_t*>(data);
            for (std::int64_t pixel = 0, count = elementCount(extents) / extents.back(); pixel < count;
                 ++pixel)
                convertPixel(&stored.values<std::uint8_t>()[pixel * channels], channels, format, target);
        };
        return std::vector{Tensor(ElementType::U8, extents, fill)};
    };
}

} // namespace

void addDecoders(Registry& registry) {
    registry.add({
        .type = "DecodeRaw",
        .domain = std::string(ownDomain),
        .title = "Decode raw",
        .namePrefix = "raw",
        .category = Category::Strings,
        .aliases = {"frombuffer", "reinterpret"},
        .help = "Reads the bytes of each string as numbers, along a new last axis. The strings must have one "
                "length.",
        .inputs = {{"X"}},
        .attributes = {elementAttribute(
                           "to", "As", [](ElementType type) { return isInteger(type) || isFloat(type); },
                           "The type of the numbers, by ONNX's code."),
                       flagAttribute("little_endian", "Little-endian", true,
                                     "The lowest byte of each number comes first.")},
        .takes = {.strings = true},
        .infer = inferRaw,
        .dynamicShapeKernel = rawKernel,
        .summary =
            [](const NodeContext& context) {
                return std::format("as {}", nameOf(elementNamedBy(context, "to")));
            },
        .stepKind = "decode",
    });
    registry.add({
        .type = "ImageDecoder",
        .title = "Decode image",
        .namePrefix = "image",
        .category = Category::Strings,
        .aliases = {"DecodeImage", "DecodePng", "DecodeJpeg", "DecodeBmp", "DecodeGif"},
        .help = std::format("Decodes the bytes of a {} file into u8 pixels, height × width × channels.",
                            imageFormats),
        .inputs = {{"X"}},
        .attributes = {choiceAttribute("pixel_format", "Channels", {"RGB", "BGR", "Grayscale", "Stored"},
                                       "Stored keeps the file's own channels, alpha included."),
                       flagAttribute("all_frames", "All frames", false,
                                     "Adds a first axis for a GIF's frames. Otherwise it gives the first.")},
        .takes = {.strings = true},
        .infer = inferImage,
        .dynamicShapeKernel = imageKernel,
        .stepKind = "decode",
    });
}

} // namespace ty::ops
