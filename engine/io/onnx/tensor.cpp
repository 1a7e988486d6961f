#include "engine/io/onnx/tensor.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <cstring>
#include <onnx/onnx_pb.h>
// This header needs the export macros that the header above defines.
#include <onnx/onnx-data.pb.h>

namespace ty {
namespace {

constexpr std::int64_t maxDenseElements = std::int64_t{1} << 30;

std::int64_t packedSize(ElementType element, std::int64_t count) { return (count * bitsOf(element) + 7) / 8; }

/// The first element of a byte is in its low bits.
void unpackBits(ElementType element, const std::byte* packed, std::byte* data, std::int64_t count) {
    const int bits = bitsOf(element);
    const int signBit = element == ElementType::I2 || element == ElementType::I4 ? 1 << (bits - 1) : 0;
    for (std::int64_t at = 0; at < count; ++at) {
        const int code = std::to_integer<int>(packed[at * bits / 8] >> (at * bits % 8)) & ((1 << bits) - 1);
        data[at] = static_cast<std::byte>((code ^ signBit) - signBit);
    }
}

std::string packBits(ElementType element, std::span<const std::byte> data) {
    const int bits = bitsOf(element);
    std::vector<std::byte> packed(packedSize(element, std::ssize(data)));
    for (std::size_t at = 0; at < data.size(); ++at)
        packed[at * bits / 8] |= (data[at] & static_cast<std::byte>((1 << bits) - 1)) << (at * bits % 8);
    return std::string(asText(packed));
}

/// ONNX stores small types in wider fields, and half floats as bit patterns, so each field's low bytes are
/// the value.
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
                        const Path& file) {
    std::map<std::string, std::string> entries{{"offset", "0"}};
    for (const auto& entry : proto.external_data())
        entries[entry.key()] = entry.value();
    if (file.empty())
        fail("its data is in the file '{}'; open the model by its path, so that this can be found",
             entries["location"]);
    const Path path = fileBeside(file, entries["location"]);
    const std::uint64_t bytes = elementCount(extents) * bytesOf(element);
    const auto offset = parseNumber<std::uint64_t>(entries["offset"]);
    if (!offset || (entries.contains("length") && parseNumber<std::uint64_t>(entries["length"]) != bytes))
        fail("the offset or length of its external data does not fit its shape, {}", toString(extents));
    return withErrorContext(path.string(), [&] {
        // Reading the last byte first rejects a wrong size before that much memory is allocated.
        std::array<std::byte, 1> last{};
        if (bytes > 0)
            readFilePart(path, *offset + bytes - 1, last);
        return Tensor(element, extents, [&](std::byte* data) { readFilePart(path, *offset, {data, bytes}); });
    });
}

/// The tensor's raw, typed or external data, interpreted as `element` and `extents` without unpacking.
Tensor storedData(ElementType element, const Extents& extents, const onnx::TensorProto& proto,
                  const Path& file) {
    if (proto.data_location() == onnx::TensorProto::EXTERNAL)
        return fromExternalData(element, extents, proto, file);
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

Tensor tableFromOnnx(const onnx::SequenceProto& proto, const Path& file) {
    if (proto.sparse_tensor_values_size() + proto.map_values_size() + proto.optional_values_size() > 0)
        fail("only sequences of tensors or of sequences are supported");
    std::vector<Tensor> entries;
    for (const auto& entry : proto.tensor_values())
        entries.push_back(tensorFromOnnx(entry, file));
    for (const auto& entry : proto.sequence_values())
        entries.push_back(tableFromOnnx(entry, file));
    return Tensor::tableOf(entries);
}

void fillProto(onnx::SequenceProto& proto, const Tensor& table) {
    for (const Tensor& entry : table.entries()) {
        if (entry.type().isTable())
            fillProto(*proto.add_sequence_values(), entry);
        else
            fillOnnxTensor(*proto.add_tensor_values(), entry);
    }
    if (proto.sequence_values_size() > 0 && proto.tensor_values_size() > 0)
        fail("an ONNX sequence cannot hold both tensors and tables; select its entries as outputs of their "
             "own");
    proto.set_elem_type(proto.sequence_values_size() > 0 ? onnx::SequenceProto::SEQUENCE
                                                         : onnx::SequenceProto::TENSOR);
}

void fillProto(onnx::OptionalProto& proto, const Tensor& value) {
    if (value.type().isNone())
        return;
    proto.set_elem_type(value.type().isTable() ? onnx::OptionalProto::SEQUENCE : onnx::OptionalProto::TENSOR);
    if (value.type().isTable())
        fillProto(*proto.mutable_sequence_value(), value);
    else
        fillOnnxTensor(*proto.mutable_tensor_value(), value);
}

template <class Proto>
std::string serialisedAs(const Tensor& value, const std::string& name, void (*fill)(Proto&, const Tensor&)) {
    Proto proto;
    proto.set_name(name);
    fill(proto, value);
    std::string content;
    if (!proto.SerializeToString(&content))
        fail("the pb format holds at most 2 GiB; use npy");
    return content;
}

} // namespace

ElementType elementFromOnnx(int code) {
    if (const auto element = findElementType(&ElementTraits::onnxCode, code); element && isElement(*element))
        return *element;
    const bool named = onnx::TensorProto::DataType_IsValid(code);
    fail("the element type {} is not supported",
         named ? lowerCase(onnx::TensorProto::DataType_Name(static_cast<onnx::TensorProto::DataType>(code)))
               : std::to_string(code));
}

Tensor tensorFromOnnx(const onnx::TensorProto& proto, const Path& file) {
    const ElementType element = elementFromOnnx(proto.data_type());
    const Extents extents(proto.dims().begin(), proto.dims().end());
    if (element == ElementType::String)
        return Tensor::fromStrings(extents, {proto.string_data().begin(), proto.string_data().end()});
    if (bitsOf(element) >= 8)
        return storedData(element, extents, proto, file);
    const Tensor bytes =
        storedData(ElementType::U8, {packedSize(element, elementCount(extents))}, proto, file);
    return {element, extents,
            [&](std::byte* data) { unpackBits(element, bytes.bytes().data(), data, elementCount(extents)); }};
}

Tensor denseFromOnnx(const onnx::SparseTensorProto& proto, const Path& file) {
    const Tensor values = tensorFromOnnx(proto.values(), file);
    const Tensor indices = tensorFromOnnx(proto.indices(), file);
    const Extents extents(proto.dims().begin(), proto.dims().end());
    // Each value has either one index into the flattened tensor, or one for each axis.
    const Extents axes = indices.extents().size() == 1 ? Extents{elementCount(extents)} : extents;
    if (indices.element() != ElementType::I64 || indices.size() != values.size() * std::ssize(axes) ||
        !isNumber(values.element()))
        fail("its sparse values, {}, do not fit their indices, {}", toString(values.type()),
             toString(indices.type()));
    if (elementCount(extents) > maxDenseElements)
        fail("the sparse tensor of {} is too large to be held whole", toString(extents));
    const std::size_t size = bytesOf(values.element());
    return {values.element(), extents, [&](std::byte* data) {
                std::fill_n(data, elementCount(extents) * size, std::byte{0});
                const std::int64_t* index = indices.values<std::int64_t>().data();
                for (std::int64_t value = 0; value < values.size(); ++value) {
                    std::int64_t at = 0;
                    for (const std::int64_t length : axes) {
                        if (*index < 0 || *index >= length)
                            fail("its sparse index {} is outside its shape, {}", *index, toString(extents));
                        at = at * length + *index++;
                    }
                    std::copy_n(&values.bytes()[value * size], size, data + at * size);
                }
            }};
}

void fillOnnxTensor(onnx::TensorProto& proto, const Tensor& tensor) {
    if (!isElement(tensor.element()))
        fail("an ONNX tensor cannot hold {}", toString(tensor.type()));
    proto.set_data_type(traitsOf(tensor.element()).onnxCode);
    proto.mutable_dims()->Assign(tensor.extents().begin(), tensor.extents().end());
    if (tensor.element() == ElementType::String) {
        for (const std::string_view text : tensor.values<std::string_view>())
            proto.add_string_data(std::string(text));
    } else if (bitsOf(tensor.element()) < 8) {
        proto.set_raw_data(packBits(tensor.element(), tensor.bytes()));
    } else {
        proto.set_raw_data(std::string(asText(tensor.bytes())));
    }
}

Tensor decodeOnnxTensor(std::string_view content, const Path& file) {
    onnx::TensorProto proto;
    if (!proto.ParseFromString(std::string(content)) || proto.data_type() == onnx::TensorProto::UNDEFINED)
        fail("it is not an ONNX tensor, or it is cut short");
    return tensorFromOnnx(proto, file);
}

Tensor decodeOnnxSequence(std::string_view content, const Path& file) {
    onnx::SequenceProto proto;
    // A TensorProto also parses as a SequenceProto, but leaves unknown fields.
    if (!proto.ParseFromString(std::string(content)) || !proto.unknown_fields().empty())
        fail("it is not an ONNX sequence, or it is cut short");
    return tableFromOnnx(proto, file);
}

Tensor decodeOnnxOptional(std::string_view content, const Path& file) {
    onnx::OptionalProto proto;
    // A plain tensor is an optional that is present.
    if (!proto.ParseFromString(std::string(content)) || !proto.unknown_fields().empty())
        return decodeOnnxTensor(content, file);
    if (proto.has_sparse_tensor_value() || proto.has_map_value() || proto.has_optional_value())
        fail("only optional tensors and sequences are supported");
    if (proto.has_sequence_value())
        return tableFromOnnx(proto.sequence_value(), file);
    return proto.has_tensor_value() ? tensorFromOnnx(proto.tensor_value(), file) : Tensor::none();
}

std::string encodeOnnxValue(const Tensor& value, const std::string& name, bool asOptional) {
    if (asOptional || value.type().isNone())
        return serialisedAs<onnx::OptionalProto>(value, name, fillProto);
    return value.type().isTable() ? serialisedAs<onnx::SequenceProto>(value, name, fillProto)
                                  : serialisedAs(value, name, fillOnnxTensor);
}

} // namespace ty
