#include "engine/io/onnx/import/expansions/body_builder.h"

#include "engine/io/onnx/tensor.h"
#include "engine/ir/graph.h"

#include <algorithm>

#include <onnx/defs/attr_proto_util.h>

namespace ty {

BodyAttribute::BodyAttribute(const char* name, std::int64_t value)
    : proto(onnx::MakeAttribute(name, value)) {}
BodyAttribute::BodyAttribute(const char* name, float value) : proto(onnx::MakeAttribute(name, value)) {}
BodyAttribute::BodyAttribute(const char* name, const std::string& value)
    : proto(onnx::MakeAttribute(name, value)) {}
BodyAttribute::BodyAttribute(const char* name, const Integers& values)
    : proto(onnx::MakeAttribute(name, values)) {}

BodyBuilder::BodyBuilder(const onnx::NodeProto& node, const Texts& inputNames, OnnxValueTypes& types)
    : node_(node), types_(types) {
    function_.add_opset_import()->set_version(defaultOpset);
    for (int port = 0; port < node.input_size(); ++port)
        inputNames_.push_back(port < std::ssize(inputNames) ? inputNames[port]
                                                            : std::format("input {}", port));
    function_.mutable_input()->Assign(inputNames_.begin(), inputNames_.end());
    for (int port = 0; port < node.output_size(); ++port)
        function_.add_output();
}

int BodyBuilder::portOf(const std::string& input) const {
    return static_cast<int>(std::ranges::find(inputNames_, input) - inputNames_.begin());
}

bool BodyBuilder::has(const std::string& input) const {
    const int port = portOf(input);
    return port < node_.input_size() && !node_.input(port).empty();
}

std::string BodyBuilder::input(const std::string& name) {
    if (!has(name))
        refuseForm("it lacks the input '{}'", name);
    readInputs_.insert(name);
    return name;
}

std::string BodyBuilder::optionalInput(const std::string& name) { return has(name) ? input(name) : ""; }

Texts BodyBuilder::inputsFrom(int port) {
    Texts names;
    for (; port < node_.input_size(); ++port) {
        readInputs_.insert(inputNames_[port]);
        names.push_back(node_.input(port).empty() ? "" : inputNames_[port]);
    }
    return names;
}

std::optional<int> BodyBuilder::rankOf(const std::string& input) {
    const onnx::TypeProto* type = has(input) ? types_.find(node_.input(portOf(input))) : nullptr;
    if (!type || !type->tensor_type().has_shape())
        return std::nullopt;
    return type->tensor_type().shape().dim_size();
}

int BodyBuilder::elementOf(const std::string& input) {
    const onnx::TypeProto* type = has(input) ? types_.find(node_.input(portOf(input))) : nullptr;
    return type ? type->tensor_type().elem_type() : 0;
}

const onnx::AttributeProto*
BodyBuilder::readAttribute(const std::string& name, std::optional<onnx::AttributeProto::AttributeType> type) {
    const auto found = std::ranges::find(node_.attribute(), name, &onnx::AttributeProto::name);
    if (found == node_.attribute().end())
        return nullptr;
    if (type && found->type() != *type)
        refuseForm("its attribute '{}' has the wrong type", name);
    readAttributes_.insert(name);
    return &*found;
}

std::int64_t BodyBuilder::integer(const std::string& name, std::optional<std::int64_t> fallback) {
    if (const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::INT))
        return attribute->i();
    if (!fallback)
        refuseForm("it lacks the attribute '{}'", name);
    return *fallback;
}

float BodyBuilder::real(const std::string& name, std::optional<float> fallback) {
    if (const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::FLOAT))
        return attribute->f();
    if (!fallback)
        refuseForm("it lacks the attribute '{}'", name);
    return *fallback;
}

std::string BodyBuilder::text(const std::string& name, const std::string& fallback) {
    const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::STRING);
    return attribute ? attribute->s() : fallback;
}

Integers BodyBuilder::integers(const std::string& name) {
    const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::INTS);
    return attribute ? Integers(attribute->ints().begin(), attribute->ints().end()) : Integers();
}

Reals BodyBuilder::reals(const std::string& name) {
    const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::FLOATS);
    return attribute ? Reals(attribute->floats().begin(), attribute->floats().end()) : Reals();
}

Texts BodyBuilder::texts(const std::string& name) {
    const onnx::AttributeProto* attribute = readAttribute(name, onnx::AttributeProto::STRINGS);
    return attribute ? Texts(attribute->strings().begin(), attribute->strings().end()) : Texts();
}

BodyAttributes BodyBuilder::copied(const Texts& names, const std::string& prefix) {
    BodyAttributes attributes;
    for (const std::string& name : names) {
        if (const onnx::AttributeProto* attribute = readAttribute(prefix + name, std::nullopt))
            attributes.emplace_back(*attribute).proto.set_name(name);
    }
    return attributes;
}

void BodyBuilder::requireOff(const std::string& name) {
    if (integer(name, 0) != 0)
        refuseForm("its attribute '{}' is supported only when it is 0", name);
}

std::string BodyBuilder::newValue() { return std::format("value {}", ++valueCount_); }

Texts BodyBuilder::addWithOutputs(int count, const std::string& op, const Texts& inputs,
                                  const BodyAttributes& attributes) {
    onnx::NodeProto& added = *function_.add_node();
    added.set_op_type(op);
    added.mutable_input()->Assign(inputs.begin(), inputs.end());
    while (added.input_size() > 0 && added.input().rbegin()->empty())
        added.mutable_input()->RemoveLast();
    for (const BodyAttribute& attribute : attributes)
        *added.add_attribute() = attribute.proto;
    while (added.output_size() < count)
        added.add_output(newValue());
    return {added.output().begin(), added.output().end()};
}

std::string BodyBuilder::add(const std::string& op, const Texts& inputs, const BodyAttributes& attributes) {
    return addWithOutputs(1, op, inputs, attributes)[0];
}

Texts BodyBuilder::addLoop(const std::string& count, const Texts& carried,
                           const std::function<Texts(const std::string&, const Texts&)>& step) {
    const std::string iteration = newValue();
    const std::string isRunning = newValue();
    Texts current(carried.size());
    std::ranges::generate(current, [this] { return newValue(); });

    // The outer nodes wait in the graph while the step's nodes are added.
    onnx::GraphProto graph;
    graph.mutable_node()->Swap(function_.mutable_node());
    const Texts results = step(iteration, current);
    graph.mutable_node()->Swap(function_.mutable_node());

    graph.add_input()->set_name(iteration);
    graph.add_input()->set_name(isRunning);
    for (const std::string& name : current)
        graph.add_input()->set_name(name);
    graph.add_output()->set_name(isRunning);
    for (const std::string& name : results)
        graph.add_output()->set_name(name);

    Texts inputs{count, ""};
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    return addWithOutputs(static_cast<int>(results.size()), "Loop", inputs,
                          {BodyAttribute(onnx::MakeAttribute("body", graph))});
}

std::string BodyBuilder::constant(const Tensor& value) {
    onnx::TensorProto proto;
    fillOnnxTensor(proto, value);
    return add("Constant", {}, {BodyAttribute(onnx::MakeAttribute("value", proto))});
}

std::string BodyBuilder::scalar(std::int64_t value) {
    return constant(Tensor::fromBytes(ElementType::I64, {}, std::as_bytes(std::span(&value, 1))));
}

std::string BodyBuilder::list(const Integers& values) { return constant(Tensor::fromIntegers(values)); }

/// Where no type is known, this takes f32. A node of another type then fails on its mixed types.
ElementType BodyBuilder::floatType() {
    for (const auto* names : {&node_.output(), &node_.input()}) {
        for (const std::string& name : *names) {
            const onnx::TypeProto* type = types_.find(name);
            const std::optional<ElementType> element =
                type ? findElementType(&ElementTraits::onnxCode, type->tensor_type().elem_type())
                     : std::nullopt;
            if (element && isFloat(*element))
                return *element;
        }
    }
    return ElementType::F32;
}

std::string BodyBuilder::number(double value) {
    const ElementType element = floatType();
    const auto [lowest, highest] = ty::rangeOf(element);
    return constant(Tensor::fromValues(element, {}, {std::clamp(value, lowest, highest)}));
}

std::string BodyBuilder::toFloat(const std::string& value) {
    return add("Cast", {value}, {{"to", traitsOf(floatType()).onnxCode}});
}

std::string BodyBuilder::sizeList(const std::string& value, std::int64_t axis) {
    return add("Gather", {add("Shape", {value}), list({axis})});
}

std::string BodyBuilder::size(const std::string& value, std::int64_t axis) {
    return add("Gather", {add("Shape", {value}), scalar(axis)});
}

std::string BodyBuilder::range(const std::string& count) {
    return add("Range", {scalar(0), count, scalar(1)});
}

void BodyBuilder::useOpset(std::int64_t version) { function_.mutable_opset_import(0)->set_version(version); }

bool BodyBuilder::wants(int output) const {
    return output < node_.output_size() && !node_.output(output).empty();
}

void BodyBuilder::give(const std::string& value, int output) {
    if (wants(output))
        function_.set_output(output, value);
}

onnx::FunctionProto BodyBuilder::finish() && {
    for (int port = 0; port < node_.input_size(); ++port) {
        if (!node_.input(port).empty() && !readInputs_.contains(inputNames_[port]))
            refuseForm("its input '{}' is not supported", inputNames_[port]);
    }
    for (const onnx::AttributeProto& attribute : node_.attribute()) {
        if (!readAttributes_.contains(attribute.name()))
            refuseForm("its attribute '{}' is not supported", attribute.name());
    }
    for (int port = 0; port < node_.output_size(); ++port) {
        if (wants(port) && function_.output(port).empty())
            refuseForm("its output {} is not supported", port);
    }
    return std::move(function_);
}

} // namespace ty
