#pragma once

#include "engine/io/onnx/import/expansions/expansions.h"
#include "engine/ir/attribute.h"

#include <set>

namespace ty {

template <class... Args>
[[noreturn]] void refuseForm(std::format_string<Args...> pattern, Args&&... args) {
    throw UnsupportedForm(std::format(pattern, std::forward<Args>(args)...));
}

struct BodyAttribute {
    BodyAttribute(const char* name, std::int64_t value);
    BodyAttribute(const char* name, int value) : BodyAttribute(name, std::int64_t{value}) {}
    BodyAttribute(const char* name, float value);
    BodyAttribute(const char* name, const std::string& value);
    BodyAttribute(const char* name, const Integers& values);
    explicit BodyAttribute(onnx::AttributeProto copied) : proto(std::move(copied)) {}

    onnx::AttributeProto proto;
};

using BodyAttributes = std::vector<BodyAttribute>;

/// Writes the function body of one node in ONNX's standard operators. Values are passed by name.
///
/// It notes which of the node's inputs and attributes were read, and finish() refuses the rest. So an option
/// that an expansion does not know can never be ignored.
class BodyBuilder {
public:
    /// Inputs beyond `inputNames` are named by their position.
    BodyBuilder(const onnx::NodeProto& node, const Texts& inputNames, OnnxValueTypes& types);

    const std::string& op() const { return node_.op_type(); }

    bool has(const std::string& input) const;
    /// Throws UnsupportedForm if the node omits the input.
    std::string input(const std::string& name);
    /// Empty if the node omits the input.
    std::string optionalInput(const std::string& name);
    /// The inputs from `port` on. An omitted one is empty.
    Texts inputsFrom(int port);
    /// The input's rank, if the file states it or libonnx can infer it.
    std::optional<int> rankOf(const std::string& input);

    /// The input's element type as ONNX's code, likewise. Zero if it is not known.
    int elementOf(const std::string& input);

    /// Without a fallback, these throw UnsupportedForm if the node lacks the attribute.
    std::int64_t integer(const std::string& name, std::optional<std::int64_t> fallback = {});
    float real(const std::string& name, std::optional<float> fallback = {});
    std::string text(const std::string& name, const std::string& fallback);

    /// These are empty if the node lacks the attribute.
    Integers integers(const std::string& name);
    Reals reals(const std::string& name);
    Texts texts(const std::string& name);
    /// Those of the attributes that the node has. Its own names for them start with `prefix`.
    BodyAttributes copied(const Texts& names, const std::string& prefix = {});
    /// Throws UnsupportedForm unless the integer attribute is absent or 0.
    void requireOff(const std::string& name);

    std::string add(const std::string& op, const Texts& inputs, const BodyAttributes& attributes = {});
    Texts addWithOutputs(int count, const std::string& op, const Texts& inputs,
                         const BodyAttributes& attributes = {});
    /// `step` gets the iteration's number and the carried values. It returns the carried values, and then
    /// those to stack. The results are in that order too.
    Texts addLoop(const std::string& count, const Texts& carried,
                  const std::function<Texts(const std::string&, const Texts&)>& step);

    std::string scalar(std::int64_t value);
    std::string list(const Integers& values);
    /// A scalar of the float type that the node computes in, limited to that type's finite range.
    std::string number(double value);
    std::string toFloat(const std::string& value);
    /// The size of one axis, as a list of one and as a scalar.
    std::string sizeList(const std::string& value, std::int64_t axis);
    std::string size(const std::string& value, std::int64_t axis);
    /// 0, 1, …, `count` − 1.
    std::string range(const std::string& count);

    void useOpset(std::int64_t version);
    bool wants(int output) const;
    void give(const std::string& value, int output = 0);

    /// Throws UnsupportedForm for an input or attribute that was not read, or an output that was not given.
    onnx::FunctionProto finish() &&;

private:
    int portOf(const std::string& input) const;
    const onnx::AttributeProto* readAttribute(const std::string& name,
                                              std::optional<onnx::AttributeProto::AttributeType> type);
    ElementType floatType();
    std::string constant(const Tensor& value);
    std::string newValue();

    const onnx::NodeProto& node_;
    OnnxValueTypes& types_;
    onnx::FunctionProto function_;
    Texts inputNames_;
    std::set<std::string> readInputs_;
    std::set<std::string> readAttributes_;
    int valueCount_ = 0;
};

} // namespace ty
