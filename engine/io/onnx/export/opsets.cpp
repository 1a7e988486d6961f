// A file has one opset, while each of our nodes keeps its own. Most versions of an operator differ only in
// the types that they take, which the checker judges. Those that differ in form or meaning are listed here.

#include "engine/io/onnx/export/draft.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/rules.h"

#include <algorithm>
#include <numeric>
#include <onnx/defs/schema.h>

namespace ty {
namespace {

constexpr int negativeAxesOpset = 11;

/// The conversion of one node from its opset to another.
struct OpsetMove {
    ExportDraft& draft;
    NodeId id;
    int from;
    int to;

    Node node() const { return draft.graph.node(id); }
    bool risesPast(int opset) const { return from < opset && to >= opset; }
    bool fallsBelow(int opset) const { return from >= opset && to < opset; }
    bool crosses(int opset) const { return risesPast(opset) || fallsBelow(opset); }
    void bind(int port, const std::string& name, const Tensor& tensor) const {
        draft.graph.connect({id, port}, draft.addWeight(node(), name, tensor));
    }
    std::string textOr(std::string_view name, const std::string& fallback) const {
        const auto* text = attributeOf<std::string>(draft.graph.node(id), name);
        return text ? *text : fallback;
    }
    [[noreturn]] void refuse() const {
        fail("opset {} cannot express this {} of opset {}", to, node().op, from);
    }
};

/// An attribute that became an input.
struct MovedSetting {
    enum class Form : std::uint8_t { List, ListOfOne, Integer, Real, RealLikeInput };
    std::string_view op;
    const char* name;
    int port;
    int since;
    Form form = Form::List;
};

constexpr std::array<MovedSetting, 14> movedSettings{{
    {"Slice", "starts", 1, 10},
    {"Slice", "ends", 2, 10},
    {"Slice", "axes", 3, 10},
    {"TopK", "k", 1, 10, MovedSetting::Form::ListOfOne},
    {"Clip", "min", 1, 11, MovedSetting::Form::RealLikeInput},
    {"Clip", "max", 2, 11, MovedSetting::Form::RealLikeInput},
    {"Pad", "pads", 1, 11},
    {"Pad", "value", 2, 11, MovedSetting::Form::RealLikeInput},
    {"Dropout", "ratio", 1, 12, MovedSetting::Form::Real},
    {"ReduceSum", "axes", 1, 13},
    {"Split", "split", 1, 13},
    {"Squeeze", "axes", 1, 13},
    {"Unsqueeze", "axes", 1, 13},
    {"DFT", "axis", 2, 20, MovedSetting::Form::Integer},
}};
constexpr MovedSetting movedReductionAxes{"Reduce", "axes", 1, 18};

void settingToInput(const OpsetMove& move, const MovedSetting& setting) {
    using Form = MovedSetting::Form;
    const Node node = move.node();
    if (const auto* list = attributeOf<Integers>(node, setting.name); list && !list->empty()) {
        move.bind(setting.port, setting.name, Tensor::fromIntegers(*list));
    } else if (const auto* whole = attributeOf<std::int64_t>(node, setting.name)) {
        move.bind(setting.port, setting.name,
                  setting.form == Form::Integer ? ops::integerScalar(*whole)
                                                : Tensor::fromIntegers({*whole}));
    } else if (const auto* real = attributeOf<float>(node, setting.name);
               real && setting.form == Form::Real) {
        move.bind(setting.port, setting.name, Tensor::fromValues(ElementType::F32, {}, {*real}));
    } else if (real) {
        move.draft.graph.connect({move.id, setting.port},
                                 move.draft.numberLikeInput(node, setting.name, *real));
    }
    move.draft.eraseAttribute(move.id, setting.name);
}

void settingToAttribute(const OpsetMove& move, const MovedSetting& setting) {
    using Form = MovedSetting::Form;
    const Node node = move.node();
    if (!node.hasInput(setting.port))
        return;
    const Tensor* value = move.draft.constantAt(node, setting.port);
    if (!value || !isNumber(value->element()) || (setting.form != Form::List && value->size() != 1))
        move.refuse();
    if (setting.form == Form::Real || setting.form == Form::RealLikeInput) {
        const auto asFloat = static_cast<float>(value->at(0));
        if (value->element() == ElementType::F64 && asFloat != value->at(0))
            move.refuse();
        move.draft.setAttribute(move.id, setting.name, asFloat);
    } else if (value->size() > 0) {
        const Tensor wide = value->convertedTo(ElementType::I64);
        const Integers list(wide.values<std::int64_t>().begin(), wide.values<std::int64_t>().end());
        move.draft.setAttribute(move.id, setting.name,
                                setting.form == Form::List ? Attribute(list) : Attribute(list[0]));
    }
    move.draft.graph.connect({move.id, setting.port}, {});
}

void moveSetting(const OpsetMove& move, const MovedSetting& setting) {
    if (move.risesPast(setting.since))
        settingToInput(move, setting);
    else if (move.fallsBelow(setting.since))
        settingToAttribute(move, setting);
}

/// Before opset 13, Softmax covers every axis from `axis` on, and from 13 only that axis. The two agree when
/// `axis` is the last.
void moveSoftmax(const OpsetMove& move) {
    constexpr int singleAxisOpset = 13;
    if (!move.crosses(singleAxisOpset))
        return;
    ExportDraft& draft = move.draft;
    const Node node = move.node();
    const std::int64_t axis = integerOr(node, "axis", move.from < singleAxisOpset ? 1 : -1);
    const std::optional<int> rank = draft.rankAt(node, 0);
    if (axis == -1 || (rank && axis == *rank - 1)) {
        draft.setAttribute(move.id, "axis", axis);
        return;
    }
    const auto wrap = [&](Value before, std::int64_t lastAxis) {
        const Value inner = draft.detach(move.id);
        draft.graph.update(inner.node, [&](Node& work) {
            work.setInput(0, before);
            work.attributes["axis"] = lastAxis;
            work.opset = move.to;
        });
        return inner;
    };
    if (move.from < singleAxisOpset) {
        const Value rows = wrap(draft.add(node, "Flatten", {node.source(0)}, {{"axis", axis}}), 1);
        draft.replace(move.id, "Reshape", {rows, draft.add(node, "Shape", {node.source(0)})});
        return;
    }
    if (!rank || axis < -*rank || axis >= *rank)
        move.refuse();
    Integers order(*rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[(axis + *rank) % *rank], order.back());
    const Value swapped = wrap(draft.add(node, "Transpose", {node.source(0)}, {{"perm", order}}), *rank - 1);
    draft.replace(move.id, "Transpose", {swapped}, {{"perm", order}});
}

void moveSplit(const OpsetMove& move) {
    const Node node = move.node();
    if (move.risesPast(18) && !node.hasInput(1) && !node.attributes.contains("split"))
        move.draft.setAttribute(move.id, "num_outputs", std::int64_t{node.outputCount()});
    if (!move.fallsBelow(18) || !node.attributes.contains("num_outputs"))
        return;
    // Only the Split of opset 18 and later allows a shorter last part.
    const TensorType* type = move.draft.exactTypeAt(node, 0);
    const Dim length =
        type ? type->shape.at((integerOr(node, "axis", 0) + type->rank()) % type->rank()) : Dim();
    if (!length.isKnown() || length.size() % node.outputCount() != 0)
        move.refuse();
    move.draft.eraseAttribute(move.id, "num_outputs");
}

/// Upsample and the first Resize sample from the corner, and round down when they enlarge.
void moveResize(const OpsetMove& move) {
    ExportDraft& draft = move.draft;
    if (move.fallsBelow(11))
        move.refuse();
    if (move.from < 11 && move.to > move.from) {
        if (const Node node = move.node(); const auto* scales = attributeOf<Reals>(node, "scales"))
            move.bind(1, "scales",
                      Tensor::fromValues(ElementType::F32, {std::ssize(*scales)},
                                         {scales->begin(), scales->end()}));
        draft.eraseAttribute(move.id, "scales");
    }
    if (move.risesPast(11)) {
        const Node node = move.node();
        const Tensor* scales = draft.constantAt(node, 1);
        bool shrinks = !scales && node.is("Resize");
        for (std::int64_t axis = 0; scales && axis < scales->size(); ++axis)
            shrinks = shrinks || scales->at(axis) < 1;
        if (shrinks && move.textOr("mode", "nearest") == "nearest")
            move.refuse();
        draft.graph.update(move.id, [](Node& resize) {
            resize.op = "Resize";
            resize.inputs = {resize.source(0), {}, resize.source(1)};
            resize.attributes["coordinate_transformation_mode"] = "asymmetric";
            resize.attributes["nearest_mode"] = "floor";
        });
    }
    for (const auto& [port, name] : {std::pair(1, "roi"), std::pair(2, "scales")}) {
        if (move.to >= 11 && move.to < 13 && !move.node().hasInput(port))
            move.bind(port, name, Tensor::fromValues(ElementType::F32, {0}, {}));
    }
}

void moveGridSample(const OpsetMove& move) {
    const std::string mode = move.textOr("mode", "nearest");
    if (move.fallsBelow(20) && move.draft.rankAt(move.node(), 0) != 4)
        move.refuse();
    if (move.crosses(20) && mode != "nearest")
        move.draft.setAttribute(move.id, "mode", mode.starts_with("bi") ? mode.substr(2) : "bi" + mode);
}

void moveRoiAlign(const OpsetMove& move) {
    const std::string name = "coordinate_transformation_mode";
    if (move.risesPast(16))
        move.draft.setAttribute(move.id, name, "output_half_pixel");
    if (move.fallsBelow(16) && move.textOr(name, "half_pixel") == "half_pixel")
        move.refuse();
    if (move.fallsBelow(16))
        move.draft.eraseAttribute(move.id, name);
}

void moveSmallChanges(const OpsetMove& move) {
    ExportDraft& draft = move.draft;
    const Node node = move.node();
    if (node.is("Scatter") && move.risesPast(11))
        draft.graph.update(move.id, [](Node& scatter) { scatter.op = "ScatterElements"; });
    if (node.is("Gemm") && move.to < 11 && !node.hasInput(2))
        draft.graph.connect({move.id, 2}, draft.numberLikeInput(node, "bias", 0));
    if (node.is("DFT") && move.crosses(20) && !node.hasInput(2) && !node.attributes.contains("axis"))
        draft.setAttribute(move.id, "axis", std::int64_t{move.from < 20 ? 1 : -2});
    if (node.is("Constant") && move.fallsBelow(12) && !node.attributes.contains("value"))
        draft.replace(move.id, "Constant", {},
                      {{"value", evaluate({node, *draft.registry->find(node), {}})[0]}});

    const Tensor* second = draft.constantAt(node, 1);
    const bool isQuantiser = node.is("QuantizeLinear") || node.is("DequantizeLinear");
    const bool isVariadic = node.is("Sum") || node.is("Mean") || node.is("Max") || node.is("Min");
    const std::string reduction = move.textOr("reduction", "");
    const Tensor* upper = draft.constantAt(node, 2);
    const bool hasCrossedBounds = node.is("Clip") && second && upper && second->size() == 1 &&
                                  upper->size() == 1 && second->at(0) > upper->at(0);
    if ((node.is("GroupNormalization") && move.crosses(21)) ||
        (node.is("BatchNormalization") && move.crosses(14) && node.outputCount() > 1) ||
        (node.is("Dropout") && move.crosses(10) && node.outputCount() > 1) ||
        (isQuantiser && move.fallsBelow(13) && (!second || second->size() != 1)) ||
        (isVariadic && move.fallsBelow(8)) || (hasCrossedBounds && move.fallsBelow(11)) ||
        (node.op.starts_with("Scatter") && move.fallsBelow(18) &&
         (reduction == "max" || reduction == "min")) ||
        (move.fallsBelow(19) &&
         (move.textOr("mode", "") == "wrap" ||
          move.textOr("coordinate_transformation_mode", "") == "half_pixel_symmetric")))
        move.refuse();
}

void countAxesFromStart(const OpsetMove& move) {
    const Node node = move.node();
    const auto* listed = attributeOf<Integers>(node, "axes");
    Integers axes = listed ? *listed : Integers{integerOr(node, "axis", 0)};
    if (std::ranges::none_of(axes, [](std::int64_t axis) { return axis < 0; }))
        return;
    const std::optional<int> rank = move.draft.rankAt(node, 0);
    if (!rank || node.is("OneHot"))
        move.refuse();
    for (std::int64_t& axis : axes)
        axis += axis < 0 ? *rank + (node.is("Unsqueeze") ? std::ssize(axes) : 0) : 0;
    move.draft.setAttribute(move.id, listed ? "axes" : "axis", listed ? Attribute(axes) : Attribute(axes[0]));
}

/// Adds the attributes that the schema requires, and drops those that it lacks. Throws Error if dropping one
/// would change the result.
void fitToSchema(const OpsetMove& move, const onnx::OpSchema& schema) {
    const Node node = move.node();
    const Operator* definition = move.draft.registry->find(node);
    if (!definition)
        return;
    for (const AttributeSpec& spec : definition->attributes) {
        const auto stated = node.attributes.find(spec.name);
        const auto known = schema.attributes().find(spec.name);
        const bool isRequired = known != schema.attributes().end() && known->second.required;
        if (stated == node.attributes.end()) {
            if (isRequired && spec.fallback)
                move.draft.setAttribute(move.id, spec.name, *spec.fallback);
        } else if (!isRequired && stated->second == Attribute(Integers())) {
            move.draft.eraseAttribute(move.id, spec.name);
        } else if (known == schema.attributes().end() && !spec.name.starts_with(opaquePrefix)) {
            if (!spec.measure && !spec.isForSizing && stated->second != spec.fallback)
                fail("{} has no attribute '{}' in ONNX's opset {}", node.op, spec.name, move.to);
            move.draft.eraseAttribute(move.id, spec.name);
        }
    }
}

} // namespace

void moveToOpset(ExportDraft& draft, NodeId id, int opset) {
    const Node node = draft.graph.node(id);
    const OpsetMove move{draft, id, node.opset, opset};
    const onnx::OpSchema* own = onnx::OpSchemaRegistry::Schema(node.op, node.opset);
    // Some runtimes have further operators in ONNX's domain, and files with those stay as they are.
    const bool isForeign = !own && (node.opset == opset || !draft.registry->find(node));
    if (!node.domain.empty() || isForeign)
        return;
    if (node.opset != opset) {
        if (own && std::ranges::any_of(own->attributes(), [](const auto& entry) {
                return entry.second.type == onnx::AttributeProto::GRAPH;
            }))
            move.refuse();
        if (node.is("Softmax") || node.is("LogSoftmax") || node.is("Hardmax"))
            moveSoftmax(move);
        else if (node.is("Split"))
            moveSplit(move);
        else if (node.is("Resize") || node.is("Upsample"))
            moveResize(move);
        else if (node.is("GridSample"))
            moveGridSample(move);
        else if (node.is("RoiAlign"))
            moveRoiAlign(move);
        moveSmallChanges(move);
        for (const MovedSetting& setting : movedSettings) {
            if (node.op == setting.op)
                moveSetting(move, setting);
        }
        if (node.op.starts_with(movedReductionAxes.op) && !node.is("ReduceSum"))
            moveSetting(move, movedReductionAxes);
        if (move.fallsBelow(negativeAxesOpset))
            countAxesFromStart(move);
    }
    const std::string op = move.node().op;
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset);
    if (!schema || (schema->Deprecated() && node.opset != opset))
        fail("ONNX has no {} in opset {}", op, opset);
    fitToSchema(move, *schema);
}

} // namespace ty
