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

/// The model, the data or the request is at fault. The message names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

using Shape = std::vector<std::int64_t>;

/// Row-major values that never change, so a copy costs nothing.
class Tensor {
public:
    Tensor(const Shape& shape, std::span<const float> values);

    /// `type` is one of numbers, such as "i64", "u8" or "f16".
    Tensor(std::string_view type, const Shape& shape, std::span<const std::byte> bytes);

    /// From .npy, .npz, .safetensors, .pb or .csv. `name` chooses among several in one file.
    static Tensor load(const std::filesystem::path& path, const std::string& name = {});
    void save(const std::filesystem::path& path) const;

    std::string_view type() const;
    const Shape& shape() const;

    /// Each throws Error for another type. What they return lasts as long as the tensor.
    std::span<const float> floats() const;
    std::span<const std::byte> bytes() const; ///< Of any numbers.

private:
    friend class Model;
    struct Impl;
    explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
    std::shared_ptr<const Impl> impl_;
};

/// By the names of a model's inputs or outputs.
using Tensors = std::map<std::string, Tensor>;

struct Settings {
    int threads = 0;               ///< 0 means OMP_NUM_THREADS, or else the cores that it may use.
    std::string precision = "f32"; ///< Or "bf16", or "int8".
};

struct StepTime {
    std::string title;  ///< "conv1 + relu1"
    std::string kernel; ///< "brg_conv_fwd:avx512_core"
    std::int64_t calls = 0;
    double medianMs = 0;
    double share = 0; ///< Of all steps' time, from 0 to 1.
};

struct Profile {
    double medianMs = 0; ///< Of whole runs, without step timers.
    double meanMs = 0;
    std::vector<StepTime> steps;
    std::vector<std::string> notes; ///< The data and sizes that were chosen for inputs not given.
    std::string json;               ///< All of it, as `tensoryard profile --json` writes it.
};

/// It is compiled at its first run, and again when the inputs' shapes change. One thread at a time may use
/// it.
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

    /// Every input that has no default must be given.
    Tensors run(const Tensors& inputs);

    /// Warms up, and then times that many runs. An input that is not given gets the model's samples, or
    /// seeded data.
    Profile profile(const Tensors& inputs = {}, std::int64_t runs = 100);

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace tensoryard
#pragma GCC visibility pop
