#include "engine/formats/safetensors.h"

#include "engine/core/error.h"
#include "engine/formats/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::uint64_t maxSafetensorsHeaderBytes = 100'000'000;

Tensor readEntry(const Path& path, std::uint64_t dataStart, const Json& entry, bool isLazy) {
    const auto dtype = entry.at("dtype").get<std::string>();
    const auto element = findElementType(&ElementTraits::safetensorsName, dtype);
    if (!element || dtype.empty())
        fail("its element type {} is not supported", dtype);
    const auto extents = entry.at("shape").get<Extents>();
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::uint64_t, std::uint64_t>>();
    const std::uint64_t bytes = elementCount(extents) * bytesOf(*element);
    if (end < begin || end - begin != bytes)
        fail("its offsets do not match its shape, {}", toString(extents));
    if (end > std::filesystem::file_size(path) - dataStart)
        fail("the file is cut short before its end");
    const Path whole = realPath(path);
    const auto revision = revisionOf(path);
    const auto read = [=, offset = dataStart + begin](std::byte* data) {
        readFilePart(whole, offset, {data, bytes});
        if (revisionOf(whole) != revision)
            fail("{} changed while it was being read", whole.filename().string());
    };
    if (!isLazy)
        return {*element, extents, read};
    return Tensor::deferred({*element, toShape(extents)},
                            std::format("{} {} {}", whole.string(), revision, begin), read);
}

/// The format has no string type. A string tensor is stored as the bytes of Tensor::serialised(), and its
/// shape in the metadata, under this prefix plus its name.
constexpr std::string_view stringShapePrefix = "tensoryard.strings:";

/// The format also lacks some low-bit types. Those are stored as u8, and the type's name in the metadata,
/// under this prefix plus the tensor's name.
constexpr std::string_view lowBitTypePrefix = "tensoryard.type:";

void restoreTypes(const Json& stated, NamedTensors& tensors) {
    std::map<std::string, std::string> metadata;
    for (const auto& [key, value] : stated.items()) {
        if (key.starts_with(lowBitTypePrefix) || key.starts_with(stringShapePrefix))
            value.get_to(metadata[key]);
    }
    for (auto& [name, tensor] : tensors) {
        if (const auto type = metadata.find(std::string(lowBitTypePrefix) + name); type != metadata.end()) {
            const auto element = findElementType(&ElementTraits::name, type->second);
            if (!element || !isLowBit(*element))
                fail("{}: its element type {} is not supported", name, type->second);
            tensor = withErrorContext(
                name, [&] { return Tensor::fromBytes(*element, tensor.extents(), tensor.bytes()); });
        }
        if (const auto shape = metadata.find(std::string(stringShapePrefix) + name); shape != metadata.end())
            tensor = withErrorContext(name, [&] {
                return Tensor::fromBytes(ElementType::String, toExtents(parseShape(shape->second)),
                                         tensor.bytes());
            });
    }
}

NamedTensors readWanted(const Path& path, const std::function<bool(const std::string&)>& isWanted,
                        bool isLazy = false) {
    std::uint64_t headerBytes = 0;
    readFilePart(path, 0, std::as_writable_bytes(std::span(&headerBytes, 1)));
    if (headerBytes > maxSafetensorsHeaderBytes)
        fail("it is not a safetensors file");
    std::byte last{}; // Reading the last byte first rejects a wrong size before it is allocated.
    readFilePart(path, sizeof headerBytes + headerBytes - 1, {&last, 1});
    std::string header(headerBytes, '\0');
    readFilePart(path, sizeof headerBytes, std::as_writable_bytes(std::span(header)));

    const Json entries = withErrorContext("it is not a safetensors file, or its header is damaged", [&] {
        Json parsed = parseJson(header);
        if (!parsed.is_object())
            fail("it lists no tensors");
        return parsed;
    });
    NamedTensors tensors;
    for (const auto& [name, entry] : entries.items()) {
        if (name != safetensorsMetadataKey && isWanted(name))
            withErrorContext(name, [&] {
                readingJson([&] {
                    tensors[name] = readEntry(path, sizeof headerBytes + headerBytes, entry, isLazy);
                });
            });
    }
    readingJson([&] { restoreTypes(entries.value(safetensorsMetadataKey, Json()), tensors); });
    return tensors;
}

} // namespace

NamedTensors readSafetensors(const Path& path, bool isLazy) {
    return readWanted(path, [](const std::string&) { return true; }, isLazy);
}

std::vector<std::string> listSafetensors(const Path& path) {
    std::vector<std::string> names;
    readWanted(path, [&](const std::string& name) {
        names.push_back(name);
        return false;
    });
    std::ranges::sort(names);
    return names;
}

Tensor readSafetensor(const Path& path, const std::string& name) {
    return readWanted(path, [&](const std::string& found) { return found == name; }).at(name);
}

void writeSafetensors(const Path& path, const NamedTensors& tensors, const Path& sibling) {
    for (const auto& [name, tensor] : tensors) {
        if (!isElement(tensor.element()))
            fail("safetensors cannot hold a {}; use the pb format", nameOf(tensor.element()));
        if (name == safetensorsMetadataKey)
            fail("safetensors cannot hold a tensor named {}", name);
    }
    nlohmann::json entries = nlohmann::json::object();
    std::vector<std::string_view> pieces(2);
    std::uint64_t offset = 0;
    // Wider elements go first, so that every tensor is aligned for readers that map the file.
    for (const std::size_t width : {8, 4, 2, 1}) {
        for (const auto& [name, tensor] : tensors) {
            const bool isNumbers = isNumber(tensor.element());
            const ElementType stored =
                traitsOf(tensor.element()).safetensorsName.empty() ? ElementType::U8 : tensor.element();
            if (bytesOf(stored) != width)
                continue;
            const std::span<const std::byte> bytes = tensor.serialised();
            entries[name] = {{"dtype", traitsOf(stored).safetensorsName},
                             {"shape", isNumbers ? tensor.extents() : Extents{std::ssize(bytes)}},
                             {"data_offsets", {offset, offset + bytes.size()}}};
            if (!isNumbers)
                entries[safetensorsMetadataKey][std::string(stringShapePrefix) + name] =
                    toString(tensor.extents());
            else if (stored != tensor.element())
                entries[safetensorsMetadataKey][std::string(lowBitTypePrefix) + name] =
                    nameOf(tensor.element());
            offset += bytes.size();
            pieces.push_back(asText(bytes));
        }
    }
    std::string header = entries.dump();
    header.append((8 - header.size() % 8) % 8, ' ');
    const std::uint64_t headerBytes = header.size();
    pieces[0] = asText(std::as_bytes(std::span(&headerBytes, 1)));
    pieces[1] = header;
    replaceFile(path, pieces, sibling);
}

} // namespace ty
