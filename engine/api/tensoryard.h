#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// The engine for other programs. This is its only public header.
#pragma GCC visibility push(default)
namespace tensoryard {

/// Thrown when the model, the data or the request is invalid. The message names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

using Shape = std::vector<std::int64_t>;

/// An immutable row-major tensor. Copies share their data.
class Tensor {
public:
    Tensor(const Shape& shape, std::span<const float> values);

    /// `type` names a numeric element type, such as "i64", "u8" or "f16".
    Tensor(std::string_view type, const Shape& shape, std::span<const std::byte> bytes);

    /// Loads .npy, .npz, .safetensors, .pb or .csv. `name` chooses among several tensors in one file.
    static Tensor load(const std::filesystem::path& path, const std::string& name = {});
    void save(const std::filesystem::path& path) const;

    std::string_view type() const;
    const Shape& shape() const;

    /// floats() throws Error unless the type is f32. Both views are valid for as long as the tensor lives.
    std::span<const float> floats() const;
    std::span<const std::byte> bytes() const; ///< Throws Error unless the type is numeric.

private:
    friend class Model;
    struct Impl;
    explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
    std::shared_ptr<const Impl> impl_;
};

/// A row-major tensor in memory that someone else owns.
struct TensorView {
    std::string_view type; ///< A numeric element type, such as "f32" or "i64".
    std::span<const std::int64_t> shape;
    std::span<const std::byte> bytes;

    std::span<const float> floats() const; ///< Throws Error unless the type is f32.
};

/// Tensors by the names of a model's inputs or outputs.
using Tensors = std::map<std::string, Tensor>;

struct Settings {
    int threads = 0;               ///< 0 means OMP_NUM_THREADS, or else all available cores.
    std::string precision = "f32"; ///< Or "bf16", or "int8".
};

struct StepTime {
    std::string title;  ///< "conv1 + relu1"
    std::string kernel; ///< "brg_conv_fwd:avx512_core"
    std::int64_t calls = 0;
    double medianMs = 0;
    double share = 0; ///< The fraction of all steps' time, from 0 to 1.
};

struct Profile {
    double medianMs = 0; ///< The median time of a whole run, measured without step timers.
    double meanMs = 0;
    std::vector<StepTime> steps;
    std::vector<std::string> notes; ///< The data and sizes that were chosen for inputs not given.
    std::string json;               ///< The full report, as `tensoryard profile --json` writes it.
};

/// A model is compiled once, at its first run, and then takes inputs of any sizes that it leaves open. Any
/// number of threads may use it at once, and they share its weights.
class Model {
public:
    /// Opens a .tyard document or an .onnx file.
    explicit Model(const std::filesystem::path& path, const Settings& settings = {});
    Model(Model&&) noexcept;
    Model& operator=(Model&&) noexcept;
    ~Model();

    /// In the model's own order.
    std::vector<std::string> inputs() const;
    std::vector<std::string> outputs() const;

    /// Every input that has no default must be given. The results are copies; a Context avoids those.
    Tensors run(const Tensors& inputs);

    /// Warms up, and then times `runs` runs. An input that is not given gets the model's stored samples, or
    /// seeded random data.
    Profile profile(const Tensors& inputs = {}, std::int64_t runs = 100);

private:
    friend class Context;
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

/// One thread's working memory for a model, which it keeps alive. Only one thread at a time may use a
/// context.
class Context {
public:
    explicit Context(const Model& model);
    Context(Context&&) noexcept;
    Context& operator=(Context&&) noexcept;
    ~Context();

    /// Later runs read `values.bytes` in place, so they must stay valid, and may change between runs. Values
    /// of another type than the input's are converted in each run.
    void setInput(std::string_view name, const TensorView& values);

    /// Later runs write the output to the start of `memory`, and fail if it is too small. An empty span
    /// returns the output to the context's own memory.
    void setOutputMemory(std::string_view name, std::span<std::byte> memory);

    void run();

    /// An output of the latest run. The view is valid until the next run.
    TensorView output(std::string_view name);

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace tensoryard
#pragma GCC visibility pop
