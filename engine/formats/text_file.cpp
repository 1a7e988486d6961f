#include "engine/formats/text_file.h"

#include "engine/core/error.h"

#include <algorithm>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

namespace ty {
namespace {

std::int32_t lengthForIcu(std::string_view bytes) {
    return static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
}

/// The encoding that a byte-order mark names, or else `stated`, and the mark's length. UTF-8 has no name.
std::pair<std::string, std::int32_t> encodingOf(std::string_view bytes, const std::string& stated) {
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t mark = 0;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the length is passed too.
    const char* marked = ucnv_detectUnicodeSignature(bytes.data(), lengthForIcu(bytes), &mark, &status);
    // The mark of UTF-7 is plain ASCII, with which any text may start.
    const bool isMarked = marked && marked != std::string_view("UTF-7");
    const std::string name = isMarked ? marked : stated;
    return {ucnv_compareNames(name.c_str(), "UTF-8") == 0 ? "" : name, isMarked ? mark : 0};
}

} // namespace

std::string decodeText(std::string_view bytes, const std::string& encoding) {
    const auto [name, mark] = encodingOf(bytes, encoding);
    if (name.empty())
        return std::string(bytes.substr(mark));
    if (lengthForIcu(bytes) < std::ssize(bytes))
        fail("it is more than 2 GB of {} text; save it as UTF-8", name);
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUConverterPointer converter(ucnv_open(name.c_str(), &status));
    if (U_FAILURE(status))
        fail("'{}' is not the name of an encoding, as windows-1252 is", name);
    ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    const icu::UnicodeString decoded(bytes.data() + mark, lengthForIcu(bytes) - mark, converter.getAlias(),
                                     status);
    if (U_FAILURE(status) && mark > 0)
        fail("it starts as {} text, but is not", name);
    if (U_FAILURE(status))
        fail("it is not {} text", name);
    std::string text;
    return decoded.toUTF8String(text);
}

bool isUtf8(std::string_view text) {
    UErrorCode status = U_ZERO_ERROR;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the length is passed too.
    u_strFromUTF8(nullptr, 0, nullptr, text.data(), lengthForIcu(text), &status);
    return status != U_INVALID_CHAR_FOUND;
}

TextFile TextFile::open(const Path& path, const std::string& encoding) {
    constexpr std::uintmax_t mostTextInMemory = std::uintmax_t{8} << 20;
    if (!std::filesystem::is_regular_file(path) || std::filesystem::file_size(path) <= mostTextInMemory)
        return ofBytes(readFile(path), encoding);
    const std::string start = readFileStart(path);
    const auto [name, mark] = encodingOf(start, encoding);
    if (!name.empty())
        return ofBytes(readFile(path), encoding);
    rejectKnownWrongFormats(start);
    TextFile file;
    file.path_ = path;
    file.start_ = mark;
    file.size_ = std::filesystem::file_size(path) - mark;
    return file;
}

TextFile TextFile::ofBytes(std::string_view bytes, const std::string& encoding) {
    rejectKnownWrongFormats(bytes);
    TextFile file;
    file.text_ = std::make_shared<const std::string>(decodeText(bytes, encoding));
    file.size_ = file.text_->size();
    return file;
}

void TextFile::read(const BlockReader& reader, const Progress& progress) const {
    constexpr std::size_t leastBlock = std::size_t{1} << 20;
    constexpr std::size_t mostBlock = std::size_t{64} << 20;
    std::string block;
    for (std::uint64_t offset = 0, wanted = leastBlock; offset < size_;) {
        block.resize(std::min(wanted, size_ - offset));
        if (text_)
            text_->copy(block.data(), block.size(), offset);
        else
            readFilePart(path_, start_ + offset, std::as_writable_bytes(std::span(block)));
        const bool isLast = offset + block.size() == size_;
        const std::size_t used = reader(block, isLast);
        if (isLast || used == stop)
            return;
        if (used == 0 && wanted >= mostBlock)
            fail("it has a row of more than {} MiB, or a quote that is never closed", mostBlock >> 20U);
        offset += used;
        wanted = used == 0 ? 2 * wanted : leastBlock;
        if (progress)
            progress(static_cast<double>(offset) / static_cast<double>(size_));
    }
}

} // namespace ty
