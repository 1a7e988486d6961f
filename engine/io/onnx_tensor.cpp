#include "engine/io/onnx_tensor.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <cstring>
#include <onnx/onnx_pb.h>
// This needs the export macros that the one above defines.
#include <onnx/onnx-data.pb.h>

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

Tensor tableFromOnnx(const onnx::SequenceProto& proto, const Path& folder) {
    if (proto.sparse_tensor_values_size() + proto.map_values_size() + proto.optional_values_size() > 0)
        fail("only sequences of tensors or of sequences are supported");
    std::vector<Tensor> entries;
    for (const auto& entry : proto.tensor_values())
        entries.push_back(tensorFromOnnx(entry, folder));
    for (const auto& entry : proto.sequence_values())
        entries.push_back(tableFromOnnx(entry, folder));
    return Tensor::tableOf(entries);
}

void fillProto(onnx::TensorProto& proto, const Tensor& tensor) {
    proto.set_data_type(traitsOf(tensor.element()).onnxCode);
    proto.mutable_dims()->Assign(tensor.extents().begin(), tensor.extents().end());
    if (tensor.element() != ElementType::String) {
        proto.set_raw_data(std::string(asText(tensor.bytes())));
        return;
    }
    for (const std::string_view text : tensor.values<std::string_view>())
        proto.add_string_data(std::string(text));
}

void fillProto(onnx::SequenceProto& proto, const Tensor& table) {
    for (const Tensor& entry : table.entries()) {
        if (entry.type().isTable())
            fillProto(*proto.add_sequence_values(), entry);
        else
            fillProto(*proto.add_tensor_values(), entry);
    }
    if (proto.sequence_values_size() > 0 && proto.tensor_values_size() > 0)
        fail("an ONNX sequence cannot hold both tensors and tables; select its entries as outputs of their "
             "own");
    proto.set_elem_type(proto.sequence_values_size() > 0 ? onnx::SequenceProto::SEQUENCE
                                                         : onnx::SequenceProto::TENSOR);
}

template <class Proto>
std::string serialisedAs(const Tensor& value, const std::string& name) {
    Proto proto;
    proto.set_name(name);
    fillProto(proto, value);
    std::string content;
    if (!proto.SerializeToString(&content))
        fail("the pb format holds at most 2 GiB; use npy");
    return content;
}

} // namespace

ElementType elementFromOnnx(int code) {
    if (const auto element = findElementType(&ElementTraits::onnxCode, code);
        element && element != ElementType::Table)
        return *element;
    const bool named = onnx::TensorProto::DataType_IsValid(code);
    fail("the element type {} is not supported",
         named ? lowerCase(onnx::TensorProto::DataType_Name(static_cast<onnx::TensorProto::DataType>(code)))
               : std::to_string(code));
}

Tensor tensorFromOnnx(const onnx::TensorProto& proto, const Path& folder) {
    const ElementType element = elementFromOnnx(proto.data_type());
    const Extents extents(proto.dims().begin(), proto.dims().end());
    if (element == ElementType::String)
        return Tensor::fromStrings(extents, {proto.string_data().begin(), proto.string_data().end()});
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

Tensor decodeOnnxSequence(std::string_view content, const Path& folder) {
    onnx::SequenceProto proto;
    // A tensor's fields parse as a sequence's too, but as ones that it does not have.
    if (!proto.ParseFromString(std::string(content)) || !proto.unknown_fields().empty())
        fail("it is not an ONNX sequence, or it is cut short");
    return tableFromOnnx(proto, folder);
}

std::string encodeOnnxValue(const Tensor& value, const std::string& name) {
    return value.type().isTable() ? serialisedAs<onnx::SequenceProto>(value, name)
                                  : serialisedAs<onnx::TensorProto>(value, name);
}

} // namespace ty
