#include "engine/core/error.h"
#include "engine/media/image_codecs.h"

#include <algorithm>
#include <array>
#include <tiffio.h>

namespace ty {
namespace {

/// Lets libtiff read a TIFF file from memory.
class TiffReader {
public:
    explicit TiffReader(std::string_view content) : content_(content) {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
        // This silences libtiff's messages. Failures still show in its return values.
        const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 30);
        file_ = TIFFClientOpenExt(
            "image", "rm", this, read, read, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
            options.get());
        if (!file_)
            fail("the TIFF image is cut short or damaged");
    }
    TiffReader(const TiffReader&) = delete;
    TiffReader& operator=(const TiffReader&) = delete;
    ~TiffReader() { TIFFClose(file_); }

    TIFF* file() const { return file_; }

    template <class T>
    T field(std::uint32_t tag) const {
        T value{};
        TIFFGetFieldDefaulted(file_, tag, &value);
        return value;
    }

private:
    static toff_t size(thandle_t handle) { return static_cast<TiffReader*>(handle)->content_.size(); }

    static tmsize_t read(thandle_t handle, void* target, tmsize_t count) {
        auto& self = *static_cast<TiffReader*>(handle);
        const std::size_t copied =
            self.content_.copy(static_cast<char*>(target), count, std::min(self.offset_, size(handle)));
        self.offset_ += copied;
        return static_cast<tmsize_t>(copied);
    }

    static toff_t seek(thandle_t handle, toff_t offset, int origin) {
        toff_t& place = static_cast<TiffReader*>(handle)->offset_;
        return place = offset + (origin == SEEK_CUR ? place : origin == SEEK_END ? size(handle) : 0);
    }

    std::string_view content_;
    toff_t offset_ = 0;
    TIFF* file_ = nullptr;
};

} // namespace

Tensor decodeTiff(std::string_view content) {
    const TiffReader reader(content);
    std::array<char, 1024> obstacle{};
    if (TIFFRGBAImageOK(reader.file(), obstacle.data()) == 0)
        fail("this kind of TIFF image is not supported: {}", obstacle.data());
    const auto width = reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    const auto height = reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    const auto colours = reader.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
    const bool isGrey = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE;
    std::uint16_t extras = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetField(reader.file(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (!isGrey &&
        reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) > 4 + (colours == PHOTOMETRIC_SEPARATED ? 1 : 0))
        fail("TIFF images of more than four bands are not supported");
    const bool hasAlpha = extras == 1;
    // libtiff would premultiply the colours by an unassociated alpha, so the alpha is declared associated.
    if (const std::uint16_t associated = EXTRASAMPLE_ASSOCALPHA; hasAlpha)
        TIFFSetField(reader.file(), TIFFTAG_EXTRASAMPLES, 1, &associated);

    return makeImage({1, height, width, (isGrey ? 1 : 3) + (hasAlpha ? 1 : 0)}, [&](unsigned char* pixels) {
        std::vector<std::uint32_t> packed(std::size_t{width} * height);
        // Asking for the file's own orientation gives the rows as they are stored.
        if (TIFFReadRGBAImageOriented(reader.file(), width, height, packed.data(),
                                      reader.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 0)
            fail("the TIFF image is cut short or damaged");
        for (const std::uint32_t pixel : packed) {
            *pixels++ = TIFFGetR(pixel);
            if (!isGrey) {
                *pixels++ = TIFFGetG(pixel);
                *pixels++ = TIFFGetB(pixel);
            }
            if (hasAlpha)
                *pixels++ = TIFFGetA(pixel);
        }
    });
}

} // namespace ty
