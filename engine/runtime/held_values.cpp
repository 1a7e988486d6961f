#include "engine/runtime/held_values.h"

#include "engine/core/error.h"

#include <algorithm>

namespace ty {

void GrowingBytes::clear() {
    size_ = 0;
    withStrings_.clear();
}

void GrowingBytes::append(ValueRef value, std::size_t room) {
    if (holds(*value.type, [](ElementType element) { return element == ElementType::String; }))
        value = ValueRef::to(withStrings_.emplace_back(value.toTensor()));
    if (size_ + room > bytes_.size()) {
        AlignedBytes larger(std::max(size_ + room, 2 * bytes_.size()));
        std::copy_n(bytes_.data(), size_, larger.data());
        bytes_ = std::move(larger);
    }
    std::byte* end = std::copy_n(value.data, bytesOf(*value.type), bytes_.data() + size_);
    size_ += room;
    std::fill(end, bytes_.data() + size_, std::byte{0});
}

void HeldValue::assign(ValueRef value) {
    type_ = *value.type;
    bytes_.clear();
    bytes_.append(value, bytesOf(type_));
}

void StackedValues::clear() {
    count_ = 0;
    bytes_.clear();
}

void StackedValues::append(ValueRef value, const std::string& name) {
    if (count_ == 0)
        each_ = *value.type;
    if (*value.type != each_ || each_.isTable())
        fail("{} is collected from each iteration, so it must be a tensor that keeps its shape; it was {} "
             "and {}",
             name, toString(each_), toString(*value.type));
    bytes_.append(value, bytesOf(each_));
    ++count_;
}

void StackedValues::finish(const TensorType& whenEmpty) {
    const TensorType& each = count_ == 0 ? whenEmpty : each_;
    whole_.element = each.element;
    whole_.shape.assign(1, count_);
    whole_.shape.insert(whole_.shape.end(), each.shape.begin(), each.shape.end());
}

void KeptValues::clear() {
    places_.clear();
    bytes_.clear();
}

void KeptValues::append(ValueRef value) {
    std::size_t type = places_.empty() ? 0 : places_.back().type;
    if (places_.empty() || types_[type] != *value.type) {
        type += places_.empty() ? 0 : 1;
        types_.resize(std::max(types_.size(), type + 1));
        types_[type] = *value.type;
    }
    places_.push_back({type, bytes_.size()});
    bytes_.append(value, paddedBytesOf(*value.type));
}

ValueRef KeptValues::at(std::int64_t index) const {
    const auto [type, offset] = places_.at(index);
    return {&types_[type], bytes_.data() + offset};
}

void GrowingTable::assign(ValueRef table) {
    if (!table.type->isTable())
        fail("it inserts in {}, which is no table", toString(*table.type));
    length_ = 0;
    offsets_.clear();
    bytes_.clear();
    for (const TensorType& entry : table.type->entries)
        append({&entry, table.data + bytes_.size()});
}

void GrowingTable::append(ValueRef entry) {
    if (length_ == maxTableEntries)
        fail("a table would have more than the limit of {} entries", maxTableEntries);
    if (length_ < std::ssize(type_.entries))
        type_.entries[length_] = *entry.type;
    else
        type_.entries.push_back(*entry.type);
    ++length_;
    offsets_.push_back(bytes_.size());
    bytes_.append(entry, paddedBytesOf(*entry.type));
}

ValueRef GrowingTable::at(std::int64_t position) const {
    if (position < -length_ || position >= length_)
        fail("there is no position {} in a table of {}", position, length_);
    const std::int64_t index = position < 0 ? position + length_ : position;
    return {&type_.entries[index], bytes_.data() + offsets_[index]};
}

void GrowingTable::finish() {
    type_.element = ElementType::Table;
    type_.shape.assign(1, length_);
    type_.entries.resize(length_);
}

} // namespace ty
