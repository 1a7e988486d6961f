#include "engine/io/tensor_file.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/csv.h"
#include "engine/io/npy.h"
#include "engine/io/onnx/tensor.h"
#include "engine/io/safetensors.h"
#include "engine/io/zip.h"

#include <algorithm>

namespace ty {
namespace {

/// The index of the one that is called `wanted`, or of the only one.
std::size_t chosenEntry(const std::vector<std::string>& names, const std::string& wanted) {
    constexpr std::size_t maxListed = 12;
    if (const auto found = std::ranges::find(names, wanted); found != names.end())
        return found - names.begin();
    if (names.empty())
        fail("it holds no array");
    if (names.size() > 1)
        fail("it holds no array named '{}', only {}{}", wanted,
             join(std::span(names).first(std::min(names.size(), maxListed)), ", "),
             names.size() > maxListed ? std::format(" and {} more", names.size() - maxListed) : "");
    return 0;
}

std::pair<std::vector<ZipEntry>, std::vector<std::string>> listNpz(const Path& path) {
    constexpr std::string_view suffix = ".npy";
    std::vector<ZipEntry> entries = listZip(path);
    std::erase_if(entries, [&](const ZipEntry& entry) { return !entry.name.ends_with(suffix); });
    std::vector<std::string> names;
    std::ranges::transform(entries, std::back_inserter(names), [&](const ZipEntry& entry) {
        return entry.name.substr(0, entry.name.size() - suffix.size());
    });
    return {entries, names};
}

Tensor readNpz(const Path& path, const std::string& wanted) {
    const auto [entries, names] = listNpz(path);
    const std::size_t index = chosenEntry(names, wanted);
    return blaming(names[index], [&] { return decodeNpy(readZipEntry(path, entries[index])); });
}

Tensor readTensorFile(const Path& path, ElementType expected, const std::string& name) {
    const std::string extension = extensionOf(path);
    if (extension == ".npz" || extension == ".safetensors") {
        if (const std::string start = readFileStart(path); extension != ".npz" || !start.starts_with("PK"))
            refuseWellKnownStrangers(start);
        if (extension == ".npz")
            return readNpz(path, name);
        const std::vector<std::string> names = listSafetensors(path);
        return readSafetensor(path, names[chosenEntry(names, name)]);
    }
    const std::string content = readFile(path);
    if (!isTensorFile(path) && expected != ElementType::String)
        fail("a tensor file must end in .npy, .npz, .safetensors, .pb or .csv");
    if (!isTensorFile(path))
        return Tensor::fromStrings({}, {content});
    refuseWellKnownStrangers(content);
    if (isCsvFile(path))
        return decodeCsv(content, isElement(expected) ? expected : ElementType::F32).values;
    if (extension == ".npy")
        return decodeNpy(content);
    if (expected == ElementType::None)
        return decodeOnnxOptional(content, path);
    return expected == ElementType::Table ? decodeOnnxSequence(content, path)
                                          : decodeOnnxTensor(content, path);
}

} // namespace

bool isCsvFile(const Path& path) { return extensionOf(path) == ".csv" || extensionOf(path) == ".tsv"; }

bool isTensorFile(const Path& path) {
    constexpr std::array extensions{".npy", ".npz", ".safetensors", ".pb"};
    return isCsvFile(path) || std::ranges::count(extensions, extensionOf(path)) > 0;
}

Tensor loadTensor(const Path& path, ElementType expected, const std::string& name) {
    return blaming(path.string(), [&] { return readTensorFile(path, expected, name); });
}

std::vector<std::string> listTensors(const Path& path) {
    return blaming(path.string(), [&] {
        return extensionOf(path) == ".npz" ? listNpz(path).second : listSafetensors(path);
    });
}

std::map<std::string, TensorType> typesOfArrays(const Path& path) {
    constexpr std::uintmax_t mostHeaderBytes = 4096;
    const auto typeIn = [](std::string_view start) {
        const NpyLayout layout = npyLayoutOf(start);
        return TensorType{layout.element, toShape(layout.extents)};
    };
    return blaming(path.string(), [&]() -> std::map<std::string, TensorType> {
        if (extensionOf(path) == ".npy") {
            refuseWellKnownStrangers(readFileStart(path));
            std::string start(std::min(std::filesystem::file_size(path), mostHeaderBytes), '\0');
            readFilePart(path, 0, std::as_writable_bytes(std::span(start)));
            return {{"", typeIn(start)}};
        }
        std::map<std::string, TensorType> types;
        const auto [entries, names] = listNpz(path);
        for (std::size_t at = 0; at < entries.size(); ++at) {
            try {
                types[names[at]] = typeIn(readZipEntryStart(path, entries[at]));
            } catch (const Error&) {
                types[names[at]] = noneType(); // Such as a note in words. Reading it says what is wrong.
            }
        }
        return types;
    });
}

void saveNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays) {
    blaming(path.string(), [&] {
        std::vector<std::pair<std::string, std::string>> files;
        files.reserve(arrays.size());
        for (const auto& [name, tensor] : arrays)
            files.emplace_back(name + ".npy", blaming(name, [&] {
                                   return npyHeader(tensor).append(asText(tensor.bytes()));
                               }));
        writeZip(path, files);
    });
}

void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional) {
    blaming(path.string(), [&] {
        const std::string extension = extensionOf(path);
        if (extension == ".npy")
            replaceFile(path, {npyHeader(tensor), asText(tensor.bytes())});
        else if (extension == ".pb")
            replaceFile(path, {encodeOnnxValue(tensor, name, asOptional)});
        else if (extension == ".csv")
            replaceFile(path, {encodeCsv(tensor)});
        else if (extension == ".safetensors")
            writeSafetensors(path, {{name, tensor}});
        else
            fail("a tensor can be saved as .npy, .pb, .safetensors or .csv");
    });
}

} // namespace ty
