#include "engine/io/tensor_file.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/formats/npy.h"
#include "engine/formats/safetensors.h"
#include "engine/formats/zip.h"
#include "engine/io/onnx/tensor.h"

#include <algorithm>

namespace ty {
namespace {

/// The index of `wanted` in `names`, or 0 if there is only one name.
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

/// The arrays in an .npz file, which may hold other files too.
struct NpzFile {
    explicit NpzFile(const Path& path) : archive(path) {
        constexpr std::string_view suffix = ".npy";
        for (std::size_t index = 0; index < archive.names().size(); ++index) {
            if (const std::string& name = archive.names()[index]; name.ends_with(suffix)) {
                names.push_back(name.substr(0, name.size() - suffix.size()));
                entries.push_back(index);
            }
        }
    }

    ZipArchive archive;
    std::vector<std::string> names;
    std::vector<std::size_t> entries; ///< Each name's index in the archive.
};

Tensor readNpz(const Path& path, const std::string& wanted) {
    const NpzFile file(path);
    const std::size_t at = chosenEntry(file.names, wanted);
    return withErrorContext(file.names[at], [&] { return decodeNpy(file.archive.read(file.entries[at])); });
}

Tensor readTensorFile(const Path& path, ElementType expected, const std::string& name) {
    const std::string extension = extensionOf(path);
    if (extension == ".npz" || extension == ".safetensors") {
        if (const std::string start = readFileStart(path); extension != ".npz" || !start.starts_with("PK"))
            rejectKnownWrongFormats(start);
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
    rejectKnownWrongFormats(content);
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
    return withErrorContext(path.string(), [&] { return readTensorFile(path, expected, name); });
}

std::vector<std::string> listTensors(const Path& path) {
    return withErrorContext(path.string(), [&] {
        return extensionOf(path) == ".npz" ? NpzFile(path).names : listSafetensors(path);
    });
}

std::map<std::string, TensorType> typesOfArrays(const Path& path) {
    constexpr std::uintmax_t mostHeaderBytes = 4096;
    const auto typeIn = [](std::string_view start) {
        const NpyLayout layout = npyLayoutOf(start);
        return TensorType{layout.element, toShape(layout.extents)};
    };
    return withErrorContext(path.string(), [&]() -> std::map<std::string, TensorType> {
        if (extensionOf(path) == ".npy") {
            rejectKnownWrongFormats(readFileStart(path));
            std::string start(std::min(std::filesystem::file_size(path), mostHeaderBytes), '\0');
            readFilePart(path, 0, std::as_writable_bytes(std::span(start)));
            return {{"", typeIn(start)}};
        }
        std::map<std::string, TensorType> types;
        const auto [archive, names, entries] = NpzFile(path);
        for (std::size_t at = 0; at < entries.size(); ++at) {
            try {
                types[names[at]] = typeIn(archive.readStart(entries[at]));
            } catch (const Error&) {
                types[names[at]] = noneType(); // For example, an array of text. Loading it reports the error.
            }
        }
        return types;
    });
}

void saveNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays) {
    withErrorContext(path.string(), [&] {
        std::vector<std::pair<std::string, std::string>> files;
        files.reserve(arrays.size());
        for (const auto& [name, tensor] : arrays)
            files.emplace_back(name + ".npy", withErrorContext(name, [&] {
                                   return npyHeader(tensor).append(asText(tensor.bytes()));
                               }));
        writeZip(path, files);
    });
}

void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional) {
    withErrorContext(path.string(), [&] {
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
