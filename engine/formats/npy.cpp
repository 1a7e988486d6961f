#include "engine/formats/npy.h"

#include "engine/core/error.h"
#include "engine/core/strided_walk.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cstring>

namespace ty {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// The text after `key` and its colon, in the header's Python dictionary.
std::string_view headerField(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos)
        fail("its header has no '{}'", key);
    return trimmed(header.substr(colon + 1));
}

Extents headerShape(std::string_view header) {
    const std::string_view field = headerField(header, "shape");
    if (!field.starts_with('(') || field.find(')') == std::string_view::npos)
        fail("its header's shape is damaged");
    Extents extents;
    for (std::string& word : split(field.substr(1, field.find(')') - 1), ',')) {
        std::erase(word, 'L'); // Python 2 writes long integers with the suffix L.
        const std::optional<std::int64_t> size = parseNumber<std::int64_t>(word);
        if (size)
            extents.push_back(*size);
        else if (!word.empty())
            fail("its header's shape holds '{}'", word);
    }
    return extents;
}

Tensor rearranged(const Tensor& stored, bool fortranOrder, bool bigEndian) {
    const Extents& extents = stored.extents();
    Extents strides = rowMajorStrides(fortranOrder ? Extents(extents.rbegin(), extents.rend()) : extents);
    if (fortranOrder)
        std::ranges::reverse(strides);
    const std::size_t size = bytesOf(stored.element());
    return {stored.element(), extents, [&](std::byte* data) {
                StridedWalk<1>(extents, {strides}).run([&](const auto& at) {
                    const auto element = stored.bytes().subspan(at[0] * size, size);
                    data = bigEndian ? std::ranges::reverse_copy(element, data).out
                                     : std::ranges::copy(element, data).out;
                });
            }};
}

} // namespace

NpyLayout npyLayoutOf(std::string_view content) {
    if (!content.starts_with(npyMagic.substr(0, content.size())))
        fail("it is not a NumPy array file");
    const std::size_t lengthAt = npyMagic.size() + 2;
    const std::size_t headerAt =
        lengthAt + (content.size() > lengthAt && content[npyMagic.size()] == 1 ? 2 : 4);
    std::uint32_t headerSize = 0;
    if (content.size() >= headerAt)
        std::memcpy(&headerSize, content.data() + lengthAt, headerAt - lengthAt);
    if (content.size() < headerAt + headerSize)
        fail("the file is cut short, inside its header");
    const std::string_view header = content.substr(headerAt, headerSize);

    const std::string_view quoted = headerField(header, "descr");
    const std::string_view descr = quoted.empty() ? quoted : quoted.substr(1, quoted.find(quoted[0], 1) - 1);
    const auto element =
        descr.size() > 1 ? findElementType(&ElementTraits::numpyCode, descr.substr(1)) : std::nullopt;
    if (!element)
        fail("its elements ({}) are not plain numbers or booleans; strings go in .pb files",
             descr.substr(0, 20));

    return {*element, headerShape(header), headerField(header, "fortran_order").starts_with("True"),
            descr[0] == '>', headerAt + headerSize};
}

Tensor decodeNpy(std::string_view content) {
    const NpyLayout layout = npyLayoutOf(content);
    const Tensor stored =
        Tensor::fromBytes(layout.element, layout.extents, asBytes(content.substr(layout.offset)));
    return layout.isFortranOrder || layout.isBigEndian
               ? rearranged(stored, layout.isFortranOrder, layout.isBigEndian)
               : stored;
}

std::string npyHeader(const Tensor& tensor) {
    const ElementTraits& traits = traitsOf(tensor.element());
    if (traits.numpyCode.empty())
        fail("the npy format cannot hold a {} exactly; use the pb format", traits.name);
    std::string header =
        std::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                    traits.bytes == 1 ? '|' : '<', traits.numpyCode,
                    join(tensor.extents(), " ", [](std::int64_t size) { return std::format("{},", size); }));
    constexpr std::size_t alignment = 64;
    const std::size_t unpadded = npyMagic.size() + 4 + header.size() + 1;
    header.append((alignment - unpadded % alignment) % alignment, ' ').append("\n");
    return std::string(npyMagic) +
           std::string{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)} +
           header;
}

} // namespace ty
