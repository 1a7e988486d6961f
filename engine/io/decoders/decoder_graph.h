#pragma once

#include "engine/passes/precision/block_layers.h"

/// GGUF files and Hugging Face folders hold no graph, so one is built from the architecture's sizes.
namespace ty {

enum class DecoderFamily : std::uint8_t {
    Llama, ///< RMS norm, rotary embedding and SwiGLU. Biases and norms of heads are used where there are
           ///< weights.
    Gpt2,  ///< Layer norm, learnt positions and GELU.
};

struct DecoderSizes {
    DecoderFamily family{};
    std::int64_t layers = 0;
    std::int64_t width = 0;
    std::int64_t hiddenWidth = 0; ///< Inside a feed-forward network.
    std::int64_t heads = 0;
    std::int64_t cacheHeads = 0;
    std::int64_t headWidth = 0;
    std::int64_t vocabulary = 0;
    std::int64_t context = 0;
    std::int64_t window = 0; ///< Zero if each token attends to all before it.
    float epsilon = 0;

    double rotaryBase = 0;
    bool rotatesNeighbours = false;
    /// Divides a pair's angle, given that angle for one position, to stretch the context. May be empty.
    std::function<float(std::int64_t pair, float angle)> rotaryDivisor;
};

/// A decoder's weights, under GGUF's names. It throws Error for one that is missing or of another shape.
class DecoderWeights {
public:
    using Matrix = std::variant<Tensor, BlockMatrix>;

    virtual ~DecoderWeights() = default;

    virtual bool has(const std::string& name) const = 0;
    virtual Tensor vector(const std::string& name, std::int64_t length) = 0;

    /// Floats are inputs × outputs.
    virtual Matrix product(const std::string& name, std::int64_t inputs, std::int64_t outputs) = 0;

    /// Floats are rows × width, in the type that the file has, and codes have 8 bits.
    virtual Matrix table(const std::string& name, std::int64_t rows, std::int64_t width) = 0;

    /// The file's own names for the tensors that nothing has asked for.
    virtual Texts unread() const = 0;
};

/// Its inputs and outputs are named as in Optimum's exports. Throws Error if a tensor is left over, since it
/// would belong to a variant of the architecture that the graph lacks.
Graph buildDecoder(const DecoderSizes& sizes, DecoderWeights& weights);

/// Writes a matrix of floats as f32, perhaps transposed.
void widenMatrix(const Tensor& stored, bool transposes, std::byte* target);

} // namespace ty
