#include "engine/io/tensor_file.h"

#include "engine/core/error.h"
#include "engine/io/npy.h"
#include "engine/io/onnx_tensor.h"

namespace ty {
namespace {

bool isTensorFile(const Path& path) { return extensionOf(path) == ".npy" || extensionOf(path) == ".pb"; }

bool isNpy(const Path& path) {
    if (!isTensorFile(path))
        fail("a tensor file must end in .npy or .pb");
    return extensionOf(path) == ".npy";
}

} // namespace

Tensor loadTensor(const Path& path, ElementType expected) {
    return blaming(path.string(), [&] {
        const std::string content = readFile(path);
        if (expected == ElementType::String && !isTensorFile(path))
            return Tensor::fromStrings({}, {content});
        const bool npy = isNpy(path);
        refuseWellKnownStrangers(content);
        if (!npy && expected == ElementType::None)
            return decodeOnnxOptional(content, path.parent_path());
        if (!npy && expected == ElementType::Table)
            return decodeOnnxSequence(content, path.parent_path());
        return npy ? decodeNpy(content) : decodeOnnxTensor(content, path.parent_path());
    });
}

void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional) {
    blaming(path.string(), [&] {
        if (isNpy(path))
            replaceFile(path, {npyHeader(tensor), asText(tensor.bytes())});
        else
            replaceFile(path, {encodeOnnxValue(tensor, name, asOptional)});
    });
}

} // namespace ty
