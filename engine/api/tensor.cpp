#include "engine/api/access.h"
#include "engine/io/tensor_file.h"

namespace tensoryard {
namespace {

void requireType(std::string_view type, std::string_view wanted) {
    if (type != wanted)
        throw Error(std::format("the tensor is {}, not {}", type, wanted));
}

} // namespace

Tensor::Tensor(const Shape& shape, std::span<const float> values)
    : Tensor("f32", shape, std::as_bytes(values)) {}

Tensor::Tensor(std::string_view type, const Shape& shape, std::span<const std::byte> bytes) {
    impl_ = std::make_shared<Impl>(
        translatingErrors([&] { return ty::Tensor::fromBytes(numberTypeNamed(type), shape, bytes); }));
}

Tensor Tensor::ofStrings(const Shape& shape, const std::vector<std::string>& values) {
    return Access::wrap(translatingErrors([&] {
        if (ty::elementCount(shape) != std::ssize(values))
            ty::fail("the shape {} needs {} strings, but there are {}", ty::toString(shape),
                     ty::elementCount(shape), values.size());
        return ty::Tensor::fromStrings(shape, values);
    }));
}

Tensor Tensor::tableOf(const std::vector<Tensor>& entries) {
    std::vector<ty::Tensor> values;
    values.reserve(entries.size());
    for (const Tensor& entry : entries)
        values.push_back(Access::of(entry));
    return Access::wrap(translatingErrors([&] { return ty::Tensor::tableOf(values); }));
}

Tensor Tensor::none() { return Access::wrap(ty::Tensor::none()); }

Tensor Tensor::load(const std::filesystem::path& path, const std::string& name) {
    return Access::wrap(translatingErrors([&] { return ty::loadTensor(path, ty::ElementType::F32, name); }));
}

void Tensor::save(const std::filesystem::path& path) const {
    translatingErrors([&] { ty::saveTensor(path, impl_->values, path.stem().string()); });
}

std::string_view Tensor::type() const { return nameOf(impl_->values.element()); }

const Shape& Tensor::shape() const { return impl_->values.extents(); }

std::span<const float> Tensor::floats() const {
    requireType(type(), "f32");
    return impl_->values.values<float>();
}

std::span<const std::byte> Tensor::bytes() const {
    if (!isNumber(impl_->values.element()))
        throw Error(std::format("the tensor is {}, not numbers", type()));
    return impl_->values.bytes();
}

std::vector<std::string_view> Tensor::strings() const {
    requireType(type(), "string");
    const auto values = impl_->values.values<std::string_view>();
    return {values.begin(), values.end()};
}

std::vector<Tensor> Tensor::entries() const {
    requireType(type(), "table");
    std::vector<Tensor> list;
    for (ty::Tensor& entry : impl_->values.entries())
        list.push_back(Access::wrap(std::move(entry)));
    return list;
}

Tensor Tensor::convertedTo(std::string_view type) const {
    numberTypeNamed(this->type());
    return Access::wrap(translatingErrors([&] { return impl_->values.convertedTo(numberTypeNamed(type)); }));
}

std::span<const float> TensorView::floats() const {
    requireType(type, "f32");
    return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

} // namespace tensoryard
