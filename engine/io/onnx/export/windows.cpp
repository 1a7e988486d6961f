// ONNX Runtime interprets "same" padding differently when there are dilations or gaps between windows. Before
// opset 22, ONNX's shape inference also counts a `ceil_mode` window that starts in the padding. In those
// cases, layers that were not imported are exported with explicit `pads`.

#include "engine/io/onnx/export/draft.h"
#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty {
namespace {

/// Whether the last window reaches past the stated padding, as only `ceil_mode` lets it.
bool roundsUp(const ops::WindowAxis& axis) { return axis.overhang() > axis.padEnd; }

/// The pads in ONNX's order, all starts and then all ends, with `leadingAxes` unpadded axes in front.
Integers padsOfWindow(const ops::Window& window, std::size_t leadingAxes) {
    const std::size_t rank = leadingAxes + window.size();
    Integers pads(2 * rank);
    for (std::size_t at = 0; at < window.size(); ++at) {
        pads[leadingAxes + at] = window[at].padBegin;
        pads[rank + leadingAxes + at] = window[at].overhang();
    }
    return pads;
}

void forgetPadding(ExportDraft& draft, NodeId id) {
    for (const char* name : {"auto_pad", "pads", "ceil_mode"})
        draft.eraseAttribute(id, name);
}

/// Moves the padding into a Pad node. ONNX Runtime requires a pool's pads to be smaller than its kernel, and
/// a dilated window's pads can be larger.
void padBeforePooling(ExportDraft& draft, const Node& node, const ops::Window& window, const Tensor& fill) {
    const Source pads = draft.addWeight(node, "pads", Tensor::fromIntegers(padsOfWindow(window, 2)));
    draft.graph.connect({node.id, 0},
                        draft.add(node, "Pad", {node.source(0), pads, draft.addWeight(node, "fill", fill)}));
    forgetPadding(draft, node.id);
}

/// After an explicit Pad, AveragePool divides every window by the full kernel size. This multiplies each
/// result by a factor that restores the intended divisor.
void correctDivisors(ExportDraft& draft, const Node& node, const ops::Window& window, ElementType element) {
    Extents outputs;
    for (const ops::WindowAxis& axis : window)
        outputs.push_back(axis.output.size());
    const ops::WindowWalk walk(window);
    const auto whole = static_cast<double>(walk.kernelSize());
    const bool countsPadding = integerOr(node, "count_include_pad", 0) != 0;
    const double factor = integerOr(node, "divide", 1) != 0 ? 1 : whole;
    const Tensor corrections = Tensor::generate(element, outputs, [&](std::int64_t position) {
        std::int64_t taps = 0;
        walk.forEachTap(position, [&](std::int64_t, std::int64_t) { ++taps; });
        const std::int64_t divisor =
            std::max<std::int64_t>(countsPadding ? walk.paddedTapCount(position) : taps, 1);
        return factor * whole / static_cast<double>(divisor);
    });
    draft.eraseAttribute(node.id, "divide");
    draft.replace(node.id, "Mul", {draft.detach(node.id), draft.addWeight(node, "corrections", corrections)});
}

} // namespace

void rewriteWindow(ExportDraft& draft, NodeId id) {
    const Node node = draft.graph.node(id);
    const bool isPool = node.is("MaxPool") || node.is("AveragePool");
    const std::optional<TensorType> input = draft.typeAt(node, 0);
    if ((!isPool && !node.is("Conv")) || isImported(node) || !input || !draft.rankAt(node, 0))
        return;
    const std::optional<TensorType> weights = draft.typeAt(node, 1);
    const auto windowOver = [&](const TensorType& type) {
        return ops::windowOf(
            {node,
             *draft.registry->find(node),
             {ValueFacts{type}, weights ? std::optional(ValueFacts{*weights}) : std::nullopt}});
    };
    ops::Window window = windowOver(*input);
    const auto* padding = attributeOf<std::string>(node, "auto_pad");
    const bool isSame = padding && padding->starts_with("SAME");
    const auto isUnusual = [&](const ops::WindowAxis& axis) {
        return integerOr(node, "ceil_mode", 0) != 0 ||
               (isSame && (axis.dilation > 1 || axis.stride > axis.kernel)) ||
               (isPool && std::max(axis.padBegin, axis.padEnd) >= axis.kernel);
    };
    if (std::ranges::none_of(window, isUnusual))
        return;

    // At a stride of 1 the padding does not depend on the input size, so any size can replace an unknown one.
    TensorType sized = *input;
    bool isOpen = false;
    for (std::size_t at = 0; at < window.size(); ++at) {
        if (window[at].input.isKnown())
            continue;
        if (window[at].stride > 1) {
            draft.warn(node,
                       "its input's size is open, and other runtimes may place its last window differently");
            return;
        }
        sized.shape[2 + at] = window[at].span();
        isOpen = true;
    }
    window = windowOver(sized);
    const bool padsWidely = std::ranges::any_of(window, [](const ops::WindowAxis& axis) {
        return std::max(axis.padBegin, axis.overhang()) >= axis.kernel;
    });
    const bool countsPadding = integerOr(node, "count_include_pad", 0) != 0;
    const ElementType element = input->element;
    if (node.is("AveragePool") && !isOpen &&
        (padsWidely || (countsPadding && std::ranges::any_of(window, roundsUp)))) {
        padBeforePooling(draft, node, window, Tensor::fromValues(element, {}, {0}));
        correctDivisors(draft, node, window, element);
    } else if (node.is("MaxPool") && padsWidely) {
        padBeforePooling(draft, node, window, Tensor::fromValues(element, {}, {rangeOf(element).first}));
    } else {
        forgetPadding(draft, id);
        draft.setAttribute(id, "pads", padsOfWindow(window, 0));
    }
}

} // namespace ty
