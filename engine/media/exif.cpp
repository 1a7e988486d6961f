#include "engine/media/exif.h"

#include <algorithm>
#include <cstdint>

namespace ty {
namespace {

/// Like substr(), but an offset past the end gives an empty view.
std::string_view clampedPart(std::string_view bytes, std::size_t offset, std::size_t size) {
    return bytes.substr(std::min(offset, bytes.size()), size);
}

std::size_t exifNumber(std::string_view bytes, std::size_t offset, std::size_t size,
                       bool isBigEndian = true) {
    const std::string_view digits = clampedPart(bytes, offset, size);
    std::size_t number = 0;
    for (std::size_t at = 0; at < digits.size(); ++at)
        number = number << 8U | static_cast<std::uint8_t>(digits[isBigEndian ? at : digits.size() - 1 - at]);
    return number;
}

std::string_view exifOfJpeg(std::string_view content) {
    constexpr std::size_t applicationOne = 0xFFE1;
    constexpr std::size_t startOfScan = 0xFFDA;
    constexpr std::size_t padding = 0xFFFF;
    constexpr std::string_view label("Exif\0\0", 6);
    for (std::size_t at = 2; at < content.size();) {
        const std::size_t marker = exifNumber(content, at, 2);
        const std::size_t length = exifNumber(content, at + 2, 2);
        if (marker == startOfScan)
            break;
        if (const std::string_view body = clampedPart(content, at + 4, length - 2);
            marker == applicationOne && body.starts_with(label))
            return body.substr(label.size());
        at += marker == padding ? 1 : 2 + length;
    }
    return {};
}

/// A chunk is its length, its name, its bytes and a checksum.
std::string_view exifOfPng(std::string_view content) {
    for (std::size_t at = 8; at < content.size(); at += 12 + exifNumber(content, at, 4)) {
        if (clampedPart(content, at + 4, 4) == "eXIf")
            return clampedPart(content, at + 8, exifNumber(content, at, 4));
    }
    return {};
}

/// A chunk is its name, its length, and its bytes, padded to an even number.
std::string_view exifOfWebp(std::string_view content) {
    for (std::size_t at = 12, length = 0; at < content.size(); at += 8 + length + length % 2) {
        length = exifNumber(content, at + 4, 4, false);
        if (const std::string_view body = clampedPart(content, at + 8, length);
            clampedPart(content, at, 4) == "EXIF")
            return body.starts_with("Exif") ? clampedPart(body, 6, length) : body;
    }
    return {};
}

} // namespace

int exifOrientation(std::string_view content) {
    constexpr std::size_t orientationTag = 0x112;
    constexpr std::size_t entryBytes = 12;
    constexpr std::size_t longType = 4;
    std::string_view tiff;
    if (content.starts_with("\xff\xd8"))
        tiff = exifOfJpeg(content);
    else if (content.starts_with("\x89PNG"))
        tiff = exifOfPng(content);
    else if (content.starts_with("RIFF"))
        tiff = exifOfWebp(content);
    else if (content.starts_with("II") || content.starts_with("MM"))
        tiff = content; // An EXIF record is itself a small TIFF file.
    const auto field = [&](std::size_t offset, std::size_t size) {
        return exifNumber(tiff, offset, size, tiff.starts_with("MM"));
    };
    const std::size_t directory = field(4, 4);
    for (std::size_t index = 0; index < field(directory, 2); ++index) {
        const std::size_t entry = directory + 2 + index * entryBytes;
        const std::size_t value = field(entry + 8, field(entry + 2, 2) == longType ? 4 : 2);
        if (field(entry, 2) == orientationTag && value >= 1 && value <= 8)
            return static_cast<int>(value);
    }
    return 1;
}

} // namespace ty
