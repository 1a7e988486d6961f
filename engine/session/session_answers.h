#pragma once

#include "engine/answers/answer.h"
#include "engine/session/session.h"

namespace ty {

/// The first Input of a run that holds pictures.
struct FedPicture {
    const Node* input;
    Tensor batch;
    ops::PictureAxes axes;

    std::array<std::int64_t, 2> sides() const;
};

std::optional<FedPicture> pictureAmong(const Graph& graph, const InputValues& inputs);

/// The answers of the session's latest run, which had these inputs.
std::vector<Answer> answersOf(const Graph& graph, const Session& session, const InputValues& inputs);

} // namespace ty
