#include "engine/io/onnx_tensor.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <cstring>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

/// Narrow types are stored in wider fields, half floats as their bits: the low bytes are the value.
template <class Field>
Tensor fromTypedField(ElementType element, const Extents& extents, const Field& field) {
    if (field.size() != elementCount(extents))
        fail("its shape {} needs {} values, but it has {}", toString(extents), elementCount(extents),
             field.size());
    return {element, extents, [&](std::byte* data) {
                for (const auto& value : field) {
                    std::memcpy(data, &value, bytesOf(element));
                    data += bytesOf(element);
                }
            }};
}

Tensor fromExternalData(ElementType element, const Extents& extents, const onnx::TensorProto& proto,
                        const Path& folder) {
    std::map<std::string, std::string> entries{{"offset", "0"}};
    for (const auto& entry : proto.external_data())
        entries[entry.key()] = entry.value();
    const Path path = fileBeside(folder, entries["location"]);
    const std::uint64_t bytes = elementCount(extents) * bytesOf(element);
    const auto offset = parseNumber<std::uint64_t>(entries["offset"]);
    if (!offset || (entries.contains("length") && parseNumber<std::uint64_t>(entries["length"]) != bytes))
        fail("the offset or length of its external data does not fit its shape, {}", toString(extents));
    return blaming(path.string(), [&] {
        // Reading the last byte first refuses a false size before that much is allocated.
        std::array<std::byte, 1> last{};
        if (bytes > 0)
            readFilePart(path, *offset + bytes - 1, last);
        return Tensor(element, extents, [&](std::byte* data) { readFilePart(path, *offset, {data, bytes}); });
    });
}

} // namespace

ElementType elementFromOnnx(int code) {
    if (const auto element = findElementType(&ElementTraits::onnxCode, code))
        return *element;
    const bool named = onnx::TensorProto::DataType_IsValid(code);
    fail("the element type {} is not supported",
         named ? lowerCase(onnx::TensorProto::DataType_Name(static_cast<onnx::TensorProto::DataType>(code)))
               : std::to_string(code));
}

Tensor tensorFromOnnx(const onnx::TensorProto& proto, const Path& folder) {
    const ElementType element = elementFromOnnx(proto.data_type());
    const Extents extents(proto.dims().begin(), proto.dims().end());
    if (proto.data_location() == onnx::TensorProto::EXTERNAL)
        return fromExternalData(element, extents, proto, folder);
    if (proto.has_raw_data())
        return Tensor::fromBytes(element, extents, asBytes(proto.raw_data()));
    switch (element) {
    case ElementType::F32: return fromTypedField(element, extents, proto.float_data());
    case ElementType::F64: return fromTypedField(element, extents, proto.double_data());
    case ElementType::I64: return fromTypedField(element, extents, proto.int64_data());
    case ElementType::U32:
    case ElementType::U64: return fromTypedField(element, extents, proto.uint64_data());
    default: return fromTypedField(element, extents, proto.int32_data());
    }
}

Tensor decodeOnnxTensor(std::string_view content, const Path& folder) {
    onnx::TensorProto proto;
    if (!proto.ParseFromString(std::string(content)) || proto.data_type() == onnx::TensorProto::UNDEFINED)
        fail("it is not an ONNX tensor, or it is cut short");
    return tensorFromOnnx(proto, folder);
}

std::string encodeOnnxTensor(const Tensor& tensor, const std::string& name) {
    onnx::TensorProto proto;
    proto.set_name(name);
    proto.set_data_type(traitsOf(tensor.element()).onnxCode);
    proto.mutable_dims()->Assign(tensor.extents().begin(), tensor.extents().end());
    proto.set_raw_data(std::string(asText(tensor.bytes())));
    std::string content;
    if (!proto.SerializeToString(&content))
        fail("the pb format holds at most 2 GiB; use npy");
    return content;
}

} // namespace ty
