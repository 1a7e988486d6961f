#include "engine/media/image.h"

#include "engine/core/error.h"
#include "engine/media/image_codecs.h"

#include <algorithm>
#include <cstdio>
#include <gif_lib.h>
#include <png.h>
#include <webp/decode.h>

// These headers need FILE to be declared, and must be included in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace ty {
namespace {

/// Limits the allocation, because a damaged header can claim any size.
constexpr std::int64_t maxImageBytes = std::int64_t{1} << 30;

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

    /// `content` must outlive it.
    void readHeader(std::string_view& content) const {
        png_set_read_fn(png, &content, [](png_structp reading, png_bytep target, std::size_t size) {
            if (consume(*static_cast<std::string_view*>(png_get_io_ptr(reading)), target, size) < size)
                fail("the PNG image is cut short");
        });
        png_read_info(png, info);
    }

    PngReader() = default;
    PngReader(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

/// libpng's simplified reader would correct the gamma, and a model expects the stored values.
Tensor decodePng(std::string_view content) {
    const PngReader reader;
    reader.readHeader(content);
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

/// JPEG files store CMYK inverted, so each RGB value is its stored channel times the fourth, divided by 255.
Tensor rgbFromCmyk(const Tensor& cmyk) {
    const std::span<const std::uint8_t> stored = cmyk.values<std::uint8_t>();
    return makeImage({1, cmyk.extents()[1], cmyk.extents()[2], 3}, [&](unsigned char* pixels) {
        for (std::size_t at = 0; at < stored.size(); at += 4) {
            for (std::size_t colour = 0; colour < 3; ++colour)
                *pixels++ = (stored[at + colour] * stored[at + 3] + 127) / 255;
        }
    });
}

/// Uses libjpeg's own interface, because TurboJPEG's reports only the first of a file's warnings.
struct JpegReader {
    jpeg_decompress_struct decoder{};
    jpeg_error_mgr errors{};

    JpegReader() {
        decoder.err = jpeg_std_error(&errors);
        errors.error_exit = refuse;
        errors.emit_message = [](j_common_ptr common, int level) {
            // These warnings leave every pixel intact. After any other, libjpeg invents the missing pixels.
            constexpr std::array harmless{JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                          JWRN_NOT_SEQUENTIAL};
            if (level < 0 && std::ranges::count(harmless, common->err->msg_code) == 0)
                refuse(common);
        };
        jpeg_create_decompress(&decoder);
    }
    JpegReader(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&decoder); }

    void readHeader(std::string_view content) {
        jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(asBytes(content).data()),
                     content.size());
        jpeg_read_header(&decoder, TRUE);
        jpeg_calc_output_dimensions(&decoder);
    }

    static void refuse(j_common_ptr common) {
        std::array<char, JMSG_LENGTH_MAX> cause{};
        common->err->format_message(common, cause.data());
        fail("the JPEG image cannot be read: {}", cause.data());
    }
};

Tensor decodeJpeg(std::string_view content) {
    JpegReader reader;
    jpeg_decompress_struct& decoder = reader.decoder;
    reader.readHeader(content);
    const Extents extents{1, decoder.output_height, decoder.output_width, decoder.output_components};
    Tensor image = makeImage(extents, [&](unsigned char* pixels) {
        jpeg_start_decompress(&decoder);
        while (decoder.output_scanline < decoder.output_height) {
            JSAMPROW row = pixels + decoder.output_scanline * extents[2] * extents[3];
            jpeg_read_scanlines(&decoder, &row, 1);
        }
    });
    return decoder.out_color_space == JCS_CMYK ? rgbFromCmyk(image) : image;
}

Tensor decodeWebp(std::string_view content) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(asBytes(content).data());
    WebPBitstreamFeatures features{};
    if (WebPGetFeatures(bytes, content.size(), &features) != VP8_STATUS_OK)
        fail("the WebP image is cut short or damaged");
    if (features.has_animation != 0)
        fail("animated WebP images are not supported");
    const int channels = features.has_alpha != 0 ? 4 : 3;
    return makeImage({1, features.height, features.width, channels}, [&](unsigned char* pixels) {
        const int rowBytes = features.width * channels;
        const auto decode = channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
        if (!decode(bytes, content.size(), pixels, static_cast<std::size_t>(rowBytes) * features.height,
                    rowBytes))
            fail("the WebP image is cut short or damaged");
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
    if (content.starts_with("RIFF") && content.find("WEBP") == 8)
        return decodeWebp;
    using namespace std::string_view_literals;
    for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
        if (content.starts_with(signature))
            return decodeTiff;
    }
    if (content.size() > 2 && content[0] == 'P' && content[1] >= '1' && content[1] <= '6' &&
        std::isspace(static_cast<unsigned char>(content[2])) != 0)
        return decodeNetpbm;
    return content.starts_with("GIF8") ? decodeGif : nullptr;
}

} // namespace

Tensor makeImage(const Extents& extents, const std::function<void(unsigned char*)>& write) {
    if (elementCount(extents) > maxImageBytes)
        fail("an image of {} is too large", toString(extents));
    return {ElementType::U8, extents,
            [&](std::byte* data) { write(reinterpret_cast<unsigned char*>(data)); }};
}

bool isImage(std::string_view content) { return decoderFor(content) != nullptr; }

Tensor decodeImage(std::string_view content) {
    const ImageDecoder decode = decoderFor(content);
    if (!decode)
        fail("these bytes are not a {} image", imageFormats);
    return decode(content);
}

std::array<std::int64_t, 2> storedSidesOf(std::string_view content) {
    if (decoderFor(content) == decodeJpeg) {
        JpegReader reader;
        reader.readHeader(content);
        return {reader.decoder.output_height, reader.decoder.output_width};
    }
    if (decoderFor(content) == decodePng) {
        const PngReader reader;
        reader.readHeader(content);
        return {png_get_image_height(reader.png, reader.info), png_get_image_width(reader.png, reader.info)};
    }
    const Extents extents = decodeImage(content).extents();
    return {extents[1], extents[2]};
}

std::string encodePng(const Tensor& picture) {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(picture.extents()[1]),
                    .height = static_cast<png_uint_32>(picture.extents()[0]),
                    .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string file(size, '\0');
    if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.bytes().data(), 0, nullptr) == 0)
        fail("the picture cannot be written as PNG: {}", image.message);
    file.resize(size);
    return file;
}

} // namespace ty
