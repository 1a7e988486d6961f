#include "engine/io/tensor_file.h"

#include "engine/core/error.h"
#include "engine/io/npy.h"
#include "engine/io/onnx_tensor.h"

namespace ty {
namespace {

bool isNpy(const Path& path) {
    if (extensionOf(path) != ".npy" && extensionOf(path) != ".pb")
        fail("a tensor file must end in .npy or .pb");
    return extensionOf(path) == ".npy";
}

} // namespace

Tensor loadTensor(const Path& path) {
    return blaming(path.string(), [&] {
        const std::string content = readFile(path);
        const bool npy = isNpy(path);
        refuseWellKnownStrangers(content);
        return npy ? decodeNpy(content) : decodeOnnxTensor(content, path.parent_path());
    });
}

void saveTensor(const Path& path, const Tensor& tensor, const std::string& name) {
    blaming(path.string(), [&] {
        if (isNpy(path))
            replaceFile(path, {npyHeader(tensor), asText(tensor.bytes())});
        else
            replaceFile(path, {encodeOnnxTensor(tensor, name)});
    });
}

} // namespace ty
