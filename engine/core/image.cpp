#include "engine/core/image.h"

#include "engine/core/error.h"

#include <algorithm>
#include <bit>
#include <gif_lib.h>
#include <png.h>
#include <turbojpeg.h>

namespace ty {
namespace {

/// A few damaged bytes can claim any size.
constexpr std::int64_t maxImageBytes = std::int64_t{1} << 30;

using PixelWriter = std::function<void(unsigned char*)>;

Tensor makeImage(const Extents& extents, const PixelWriter& write) {
    if (elementCount(extents) > maxImageBytes)
        fail("an image of {} is too large", toString(extents));
    return {ElementType::U8, extents,
            [&](std::byte* data) { write(reinterpret_cast<unsigned char*>(data)); }};
}

/// Moves up to `size` bytes from the start of `rest` to `target`.
std::size_t consume(std::string_view& rest, unsigned char* target, std::size_t size) {
    const std::size_t copied = rest.copy(reinterpret_cast<char*>(target), size);
    rest.remove_prefix(copied);
    return copied;
}

struct PngReader {
    png_structp png = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, const char* cause) { fail("the PNG image is damaged: {}", cause); },
        [](png_structp, const char*) {});
    png_infop info = png_create_info_struct(png);

    PngReader() = default;
    PngReader(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

/// libpng's simplified reader would correct the gamma, and a model expects the stored values.
Tensor decodePng(std::string_view content) {
    const PngReader reader;
    png_set_read_fn(reader.png, &content, [](png_structp png, png_bytep target, std::size_t size) {
        if (consume(*static_cast<std::string_view*>(png_get_io_ptr(png)), target, size) < size)
            fail("the PNG image is cut short");
    });
    png_read_info(reader.png, reader.info);
    png_set_expand(reader.png);
    png_set_strip_16(reader.png);
    const int passes = png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
    const std::int64_t height = png_get_image_height(reader.png, reader.info);
    const std::int64_t width = png_get_image_width(reader.png, reader.info);
    const std::int64_t channels = png_get_channels(reader.png, reader.info);
    return makeImage({1, height, width, channels}, [&](unsigned char* pixels) {
        for (std::int64_t row = 0; row < passes * height; ++row)
            png_read_row(reader.png, pixels + row % height * width * channels, nullptr);
    });
}

/// JPEG files store CMYK inverted, so a colour is its own channel dimmed by the fourth.
Tensor coloursOfInks(const Tensor& inks) {
    const std::span<const std::uint8_t> stored = inks.values<std::uint8_t>();
    return makeImage({1, inks.extents()[1], inks.extents()[2], 3}, [&](unsigned char* pixels) {
        for (std::size_t at = 0; at < stored.size(); at += 4) {
            for (std::size_t colour = 0; colour < 3; ++colour)
                *pixels++ = (stored[at + colour] * stored[at + 3] + 127) / 255;
        }
    });
}

Tensor decodeJpeg(std::string_view content) {
    const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
    const auto check = [&](int status) {
        if (status != 0)
            fail("the JPEG image cannot be read: {}", tjGetErrorStr2(decoder.get()));
    };
    const auto* bytes = reinterpret_cast<const unsigned char*>(asBytes(content).data());
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colours = 0;
    check(tjDecompressHeader3(decoder.get(), bytes, content.size(), &width, &height, &subsampling, &colours));
    const auto decodeAs = [&](TJPF format) {
        return makeImage({1, height, width, tjPixelSize[format]}, [&](unsigned char* pixels) {
            check(tjDecompress2(decoder.get(), bytes, content.size(), pixels, width, 0, height, format,
                                TJFLAG_ACCURATEDCT));
        });
    };
    if (colours == TJCS_CMYK || colours == TJCS_YCCK)
        return coloursOfInks(decodeAs(TJPF_CMYK));
    return decodeAs(colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB);
}

/// The little-endian number of up to four bytes at `offset`.
std::uint32_t bmpField(std::string_view content, std::uint64_t offset, std::size_t size = 4) {
    if (offset + size > content.size())
        fail("the BMP image is cut short");
    std::uint32_t number = 0;
    content.copy(reinterpret_cast<char*>(&number), size, offset);
    return number;
}

/// Which bits of a pixel are red, green, blue and, if there is one, alpha.
std::vector<std::uint32_t> bmpMasks(std::string_view content) {
    constexpr std::uint32_t bitFields = 3;
    constexpr std::uint32_t headerWithAlpha = 56;
    const std::uint32_t compression = bmpField(content, 30);
    if (compression == 0)
        return {0xFF0000, 0xFF00, 0xFF};
    if (compression != bitFields)
        fail("compressed BMP images are not supported");
    std::vector masks{bmpField(content, 54), bmpField(content, 58), bmpField(content, 62)};
    if (bmpField(content, 14) >= headerWithAlpha && bmpField(content, 66) != 0)
        masks.push_back(bmpField(content, 66));
    if (!std::ranges::all_of(masks, [](std::uint32_t mask) { return std::popcount(mask) == 8; }))
        fail("BMP images without 8 bits for each colour are not supported");
    return masks;
}

Tensor decodeBmp(std::string_view content) {
    const std::uint64_t headerBytes = bmpField(content, 14);
    const std::int64_t width = static_cast<std::int32_t>(bmpField(content, 18));
    const std::int64_t signedHeight = static_cast<std::int32_t>(bmpField(content, 22));
    const std::int64_t height = std::abs(signedHeight);
    const std::uint32_t bits = bmpField(content, 28, 2);
    if (headerBytes < 40 || (bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32))
        fail("only Windows BMP images of 1, 4, 8, 24 or 32 bits a pixel are supported");
    const std::vector<std::uint32_t> masks = bmpMasks(content);
    const std::int64_t rowBytes = (width * bits + 31) / 32 * 4;

    const auto pixelAt = [&](std::int64_t row, std::int64_t column) {
        const std::int64_t storedRow = signedHeight < 0 ? row : height - 1 - row;
        const std::uint32_t stored =
            bmpField(content, bmpField(content, 10) + storedRow * rowBytes + column * bits / 8,
                     std::max(bits / 8, 1U));
        if (bits > 8)
            return stored;
        const std::uint32_t index = stored >> (8 - bits - column * bits % 8) & ((1U << bits) - 1);
        return bmpField(content, 14 + headerBytes + 4 * index);
    };
    return makeImage({1, height, width, std::ssize(masks)}, [&](unsigned char* pixels) {
        for (std::int64_t at = 0; at < height * width; ++at) {
            const std::uint32_t pixel = pixelAt(at / width, at % width);
            for (const std::uint32_t mask : masks)
                *pixels++ = (pixel & mask) >> std::countr_zero(mask);
        }
    });
}

/// Draws a frame's own rectangle on `canvas`, or blanks it.
void paintGifFrame(const GifFileType& file, const SavedImage& frame, int transparent, bool blanks,
                   std::vector<unsigned char>& canvas) {
    const GifImageDesc& area = frame.ImageDesc;
    const ColorMapObject* palette = area.ColorMap ? area.ColorMap : file.SColorMap;
    for (std::int64_t y = 0; y < std::min(area.Height, file.SHeight - area.Top); ++y) {
        for (std::int64_t x = 0; x < std::min(area.Width, file.SWidth - area.Left); ++x) {
            const int index = frame.RasterBits[y * area.Width + x];
            if (index == transparent && !blanks)
                continue;
            if (!blanks && (!palette || index >= palette->ColorCount))
                fail("the GIF image uses a colour that its palette lacks");
            const GifColorType colour = blanks ? GifColorType() : palette->Colors[index];
            std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue},
                              &canvas[3 * ((area.Top + y) * file.SWidth + area.Left + x)]);
        }
    }
}

Tensor decodeGif(std::string_view content) {
    const auto read = [](GifFileType* source, GifByteType* target, int size) {
        return static_cast<int>(consume(*static_cast<std::string_view*>(source->UserData), target, size));
    };
    const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
    const std::unique_ptr<GifFileType, decltype(close)> file(DGifOpen(&content, read, nullptr));
    if (!file || DGifSlurp(file.get()) != GIF_OK || file->ImageCount < 1)
        fail("the GIF image is cut short or damaged");
    return makeImage({file->ImageCount, file->SHeight, file->SWidth, 3}, [&](unsigned char* pixels) {
        std::vector<unsigned char> canvas(std::size_t{3} * file->SHeight * file->SWidth);
        for (int index = 0; index < file->ImageCount; ++index) {
            GraphicsControlBlock control{};
            DGifSavedExtensionToGCB(file.get(), index, &control);
            std::vector<unsigned char> shown = canvas;
            paintGifFrame(*file, file->SavedImages[index], control.TransparentColor, false, shown);
            pixels = std::ranges::copy(shown, pixels).out;
            if (control.DisposalMode != DISPOSE_PREVIOUS)
                canvas = std::move(shown);
            if (control.DisposalMode == DISPOSE_BACKGROUND)
                paintGifFrame(*file, file->SavedImages[index], control.TransparentColor, true, canvas);
        }
    });
}

using ImageDecoder = Tensor (*)(std::string_view);

ImageDecoder decoderFor(std::string_view content) {
    if (content.starts_with("\x89PNG"))
        return decodePng;
    if (content.starts_with("\xff\xd8"))
        return decodeJpeg;
    if (content.starts_with("BM"))
        return decodeBmp;
    return content.starts_with("GIF8") ? decodeGif : nullptr;
}

} // namespace

bool isImage(std::string_view content) { return decoderFor(content) != nullptr; }

Tensor decodeImage(std::string_view content) {
    const ImageDecoder decode = decoderFor(content);
    if (!decode)
        fail("these bytes are not a PNG, JPEG, BMP or GIF image");
    return decode(content);
}

} // namespace ty
