#include "engine/data/inputs/raw_inputs.h"

#include "engine/data/inputs/column_encoding.h"
#include "engine/data/inputs/feed.h"
#include "engine/data/inputs/pixels.h"
#include "engine/ir/imported.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {
namespace {

/// Adds the nodes that come between new Inputs and the readers of an old one.
class PreparationBuilder {
public:
    PreparationBuilder(Graph& graph, NodeId id)
        : input(graph.node(id)), graph_(graph), readers_(Readers(graph).of({id, 0})) {}

    Value addInput(const std::string& name, const char* type, Shape shape) {
        const Attributes attributes{{"shape", std::move(shape)}, {"type", std::string(type)}, {"name", name}};
        // The first one keeps the old Input's place among the model's inputs.
        if (std::exchange(hasReplaced_, true))
            return {graph_.add({.name = input.name,
                                .op = input.op,
                                .domain = input.domain,
                                .attributes = attributes,
                                .outputs = Texts(1)}),
                    0};
        graph_.update(input.id, [&](Node& node) {
            node.attributes = attributes;
            node.outputs = Texts(1);
        });
        return {input.id, 0};
    }

    Value add(const std::string& op, std::vector<Source> inputs, Attributes attributes = {}) {
        return {graph_.add({.name = input.name + "_" + lowerCase(op),
                            .op = op,
                            .attributes = std::move(attributes),
                            .inputs = std::move(inputs),
                            .outputs = Texts(1)}),
                0};
    }

    Source constant(const Tensor& tensor) {
        const std::string name = unusedName(input.name + "_setting", [&](const std::string& taken) {
            return graph_.weights().contains(taken);
        });
        graph_.setWeight(name, {tensor});
        return Binding{name};
    }

    Source integers(const Integers& values) { return constant(Tensor::fromIntegers(values)); }
    Source numbers(ElementType element, const Extents& extents, const std::vector<double>& values) {
        return constant(Tensor::fromValues(element, extents, values));
    }
    Value cast(Source value, ElementType element) {
        return add("Cast", {std::move(value)}, {{"to", std::int64_t{traitsOf(element).onnxCode}}});
    }
    Value joined(std::vector<Source> parts, std::int64_t axis) {
        return add("Concat", std::move(parts), {{"axis", axis}});
    }

    void finish(Value prepared) {
        const ElementType element = ops::statedElement(input);
        prepared = element == ElementType::F32 ? prepared : cast(prepared, element);
        for (const InputRef& reader : readers_)
            graph_.connect(reader, prepared);
    }

    const Node input;

private:
    Graph& graph_;
    std::vector<InputRef> readers_;
    bool hasReplaced_ = false;
};

void spellOutTable(PreparationBuilder& builder) {
    const TableEncoding encoding = tableEncodingOf(builder.input);
    const auto names = ops::settingOf<Texts>(builder.input, "columns");
    Shape shape = ops::settingOf<Shape>(builder.input, "shape");
    std::vector<Source> features;
    for (const auto& [fill, categories] : encoding) {
        const std::size_t index = features.size();
        const std::string name =
            names.size() == encoding.size() ? names[index] : std::format("column_{}", index + 1);
        const Value cells = builder.addInput(name, categories ? "string" : "f32", {shape.at(0), 1});
        if (categories) {
            const Source all =
                builder.constant(Tensor::fromStrings({1, std::ssize(*categories)}, *categories));
            features.emplace_back(builder.cast(builder.add("Equal", {cells, all}), ElementType::F32));
        } else {
            const Source filling = builder.numbers(ElementType::F32, {}, {fill.value_or(0)});
            features.emplace_back(builder.add("Where", {builder.add("IsNaN", {cells}), filling, cells}));
        }
    }
    const Value row = builder.joined(features, 1);
    shape[0] = 0; // A Reshape keeps the size that is given as zero.
    builder.finish(shape.size() == 2 || !isConcrete(shape)
                       ? row
                       : builder.add("Reshape", {row, builder.integers(toExtents(shape))}));
}

/// Does with nodes what scaledSides() and placementOf() do. Sides are f64 pairs of height and width.
class PictureSpeller {
public:
    explicit PictureSpeller(PreparationBuilder& builder)
        : builder_(builder),
          shape_(ops::settingOf<Shape>(builder.input, "shape")),
          axes_(requirePictureAxes(&shape_)),
          sizes_(pictureSizesOf(builder.input)),
          resizing_(resizingOf(builder.input, {sizes_[0], sizes_[1]})) {}

    void run() {
        if (!axes_.hasBatch)
            fail("its preprocessing can be written as nodes only with a batch axis");
        if (resizing_.fit == PictureFit::Crop && resizing_.shortSide < std::max(sizes_[0], sizes_[1]))
            fail("a crop can be written as nodes only with a Crop share, or a Short side of at least the "
                 "input's");
        const Value pixels =
            builder_.addInput(interfaceName(builder_.input), "u8",
                              {shape_[0], Dim::named("raw_height"), Dim::named("raw_width"), sizes_[2]});
        const Value planes = builder_.cast(
            builder_.add("Transpose", {pixels}, {{"perm", Integers{0, 3, 1, 2}}}), ElementType::F32);
        builder_.finish(arranged(normalised(sized(planes))));
    }

private:
    Source number(std::int64_t value) {
        return builder_.numbers(ElementType::F64, {}, {static_cast<double>(value)});
    }
    Value both(const char* op, Source left, Source right) {
        return builder_.add(op, {std::move(left), std::move(right)});
    }
    Value one(const char* op, Source value) { return builder_.add(op, {std::move(value)}); }
    Value whole(Source sides) { return builder_.cast(std::move(sides), ElementType::I64); }

    Value scaled(Value own) {
        const Value least = one("ReduceMin", own);
        Source side = number(resizing_.shortSide);
        if (resizing_.longSide > 0)
            side = both("Min", side,
                        both("Div", both("Mul", number(resizing_.longSide), least), one("ReduceMax", own)));
        const Value shorter = one("Round", side);
        const Value longer = one("Floor", both("Div", both("Mul", side, own), least));
        const Value sides = builder_.add("Where", {both("Equal", own, least), shorter, longer});
        return builder_.add("Where", {both("Equal", shorter, least), own, sides});
    }

    /// As Pillow does, it goes across and then down, and rounds to whole levels after each.
    Value resampled(Value planes, const Source& sides) {
        const bool isCubic = resizing_.filter == PictureFilter::Bicubic;
        const Value wholeSides = whole(sides);
        for (const std::int64_t side : {1, 0}) {
            const auto sizesFrom = [&](std::int64_t start, std::int64_t end) {
                return builder_.add("Shape", {planes}, {{"start", start}, {"end", end}});
            };
            std::vector<Source> sizes{sizesFrom(0, 2 + side),
                                      both("Gather", wholeSides, builder_.integers({side}))};
            if (side == 0)
                sizes.emplace_back(sizesFrom(3, 4));
            const Value filtered = builder_.add("Resize", {planes, {}, {}, builder_.joined(sizes, 0)},
                                                {{"mode", std::string(isCubic ? "cubic" : "linear")},
                                                 {"antialias", std::int64_t{1}},
                                                 {"cubic_coeff_a", -0.5F},
                                                 {"exclude_outside", std::int64_t{1}}});
            const auto level = [&](double value) { return builder_.numbers(ElementType::F32, {}, {value}); };
            planes =
                builder_.add("Clip", {one("Floor", both("Add", filtered, level(0.5))), level(0), level(255)});
        }
        return planes;
    }

    Value sized(Value planes) {
        const Value own =
            builder_.cast(builder_.add("Shape", {planes}, {{"start", std::int64_t{2}}}), ElementType::F64);
        const Source target = builder_.numbers(
            ElementType::F64, {2}, {static_cast<double>(sizes_[0]), static_cast<double>(sizes_[1])});
        const Source half = builder_.numbers(ElementType::F64, {}, {0.5});
        const Source spatial = builder_.integers({2, 3});
        if (resizing_.fit == PictureFit::Crop) {
            const Value sides = scaled(own);
            const Value start = one(resizing_.roundsMarginDown ? "Floor" : "Round",
                                    both("Mul", both("Sub", sides, target), half));
            return builder_.add("Slice", {resampled(planes, sides), whole(start),
                                          whole(both("Add", start, target)), spatial});
        }
        if (resizing_.fit == PictureFit::Letterbox) {
            const Value exact = both("Mul", own, one("ReduceMin", both("Div", target, own)));
            const Value sides = both("Max", one("Floor", both("Add", exact, half)), number(1));
            const Value bars = both("Sub", target, sides);
            const Value before = one("Floor", both("Mul", bars, half));
            return builder_.add("Pad", {resampled(planes, sides),
                                        whole(builder_.joined({before, both("Sub", bars, before)}, 0)),
                                        builder_.numbers(ElementType::F32, {}, {letterboxGrey}), spatial});
        }
        if (followsPictureSides(builder_.input))
            return resampled(planes, scaled(own));
        const bool isOpen = !shape_[axes_.height].isKnown() && !shape_[axes_.width].isKnown();
        return isOpen && !builder_.input.attributes.contains("picture_size") ? planes
                                                                             : resampled(planes, target);
    }

    Value normalised(Value planes) {
        const PixelNormalisation rule = normalisationOf(builder_.input, sizes_[2]);
        if (rule.isBgr)
            planes =
                builder_.add("Gather", {planes, builder_.integers({2, 1, 0})}, {{"axis", std::int64_t{1}}});
        const Extents perChannel{sizes_[2], 1, 1};
        planes = both("Mul", planes, builder_.numbers(ElementType::F32, {}, {rule.scale}));
        planes = both("Div", both("Sub", planes, builder_.numbers(ElementType::F32, perChannel, rule.means)),
                      builder_.numbers(ElementType::F32, perChannel, rule.deviations));
        return isFloat(ops::statedElement(builder_.input)) ? planes : one("Round", planes);
    }

    Value arranged(Value planes) {
        if (axes_.height == axes_.width)
            return one("Flatten", planes);
        if (!axes_.channels)
            return both("Squeeze", planes, builder_.integers({1}));
        return axes_.channels == 1 ? planes
                                   : builder_.add("Transpose", {planes}, {{"perm", Integers{0, 2, 3, 1}}});
    }

    PreparationBuilder& builder_;
    Shape shape_;
    ops::PictureAxes axes_;
    Extents sizes_;
    Resizing resizing_;
};

} // namespace

void spellOutPreparation(Graph& graph) {
    bool hasAny = false;
    for (const NodeId id : graph.nodeIds()) {
        const Node node = graph.node(id);
        if (!node.is(own::input))
            continue;
        if (ops::takesText(node) || node.attributes.contains("sample_rate"))
            fail("{}: ONNX has no operators that tokenize text or resample sound; a plain export carries the "
                 "settings as metadata",
                 node.name);
        ops::requireKnownPreparation(node);
        const bool isTable = node.attributes.contains("column_encoding");
        const auto* samples = attributeOf<Tensor>(node, "samples");
        const bool storesPixels =
            samples && (samples->element() == ElementType::U8 || ops::holdsPictureFiles(node));
        // An Input that was drawn here gets pixels of 0 to 1 unless it says otherwise.
        const bool isDrawn = ops::settingOf<Shape>(node, "shape").size() == 4 && !isImported(node);
        if (!isTable && !(ops::mayHoldPixels(node) && (normalisesPixels(node) || storesPixels || isDrawn)))
            continue;
        hasAny = true;
        PreparationBuilder builder(graph, id);
        withErrorContext(node.name,
                         [&] { isTable ? spellOutTable(builder) : PictureSpeller(builder).run(); });
    }
    if (!hasAny)
        fail("no input says how it prepares pictures or a table; give --preprocess, or train the model on "
             "its data");
}

} // namespace ty
