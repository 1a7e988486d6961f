#pragma once

#include "engine/core/text.h"
#include "tests/support/sketch.h"

namespace ty::test {

/// h = Tanh(Gemm(h) + xs[iteration]), with the layer's weights bound in the body.
inline Sketch cellLoop(std::int64_t length, const std::string& row = "2x3") {
    Sketch sketch;
    sketch.input("h", row).input("xs", std::format("{}x{}", length, row));
    sketch.add("loop", "Loop", "_, _, h").bind("loop", 0, std::format("i64 {}", length));
    sketch.add("loop/xs", "BodyInput", "").wire("loop", 3, "xs");
    sketch.add("loop/x", "Gather", "loop/xs, loop/iteration");
    sketch.add("loop/layer", "Gemm", "loop/value", "units=" + split(row, 'x').back());
    sketch.add("loop/sum", "Add", "loop/layer, loop/x").add("loop/tanh", "Tanh", "loop/sum");
    return sketch.wire("loop/next", 0, "loop/tanh").output("loop");
}

/// y = x × w³
inline Sketch cubingLoop() {
    Sketch sketch;
    sketch.input("x", "scalar").add("loop", "Loop", "_, _, x").bind("loop", 0, "i64 3");
    sketch.add("loop/scaled", "Mul", "loop/value").bind("loop/scaled", 1, "2");
    sketch.graph.setWeight("loop/scaled.1", {literal("2"), WeightRole::Trainable});
    return sketch.wire("loop/next", 0, "loop/scaled").output("loop");
}

/// Appends two items to a sequence in each iteration. Its floats are written as `real`.
inline constexpr const char* appendingLoop = R"(
    main (real[2] x, real[2] w, int64 n) => (real[?] y) <int64 last = {-1}, int64 first = {0}> {
        start = SequenceConstruct (x, w)
        list = Loop (n, , start) <body = step (int64 i, bool go, seq(real[2]) old) => (bool go, seq(real[2]) longest) {
            latest = SequenceAt (old, last)
            oldest = SequenceAt (old, first)
            length = SequenceLength (old)
            count = CastLike (length, w)
            mixed = Mul (latest, oldest)
            entry = Div (mixed, count)
            longer = SequenceInsert (old, entry)
            sum = Add (entry, w)
            other = Cos (sum)
            longest = SequenceInsert (longer, other)
        }>
        all = ConcatFromSequence <axis = 0> (list)
        y = Sin (all)
    })";

} // namespace ty::test
