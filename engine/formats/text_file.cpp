#include "engine/formats/text_file.h"

#include "engine/core/error.h"

#include <algorithm>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

namespace ty {

std::string decodeText(std::string_view bytes) {
    const auto length = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t mark = 0;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the length is passed too.
    const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), length, &mark, &status);
    // The mark of UTF-7 is plain ASCII, with which any text may start.
    if (!encoding || encoding == std::string_view("UTF-7"))
        return std::string(bytes);
    if (encoding == std::string_view("UTF-8"))
        return std::string(bytes.substr(mark));
    if (length < std::ssize(bytes))
        fail("it is more than 2 GB of {} text; save it as UTF-8", encoding);

    const icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
    ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    const icu::UnicodeString decoded(bytes.data() + mark, length - mark, converter.getAlias(), status);
    if (U_FAILURE(status))
        fail("it starts as {} text, but is not", encoding);
    std::string text;
    return decoded.toUTF8String(text);
}

} // namespace ty
