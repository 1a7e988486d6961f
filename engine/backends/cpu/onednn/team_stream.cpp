// All that depends on how oneDNN was built to share its work: through a pool that we give it, or with OpenMP.

#include "engine/backends/cpu/onednn/team_stream.h"

#include "engine/backends/cpu/matrix_product.h"
#include "engine/backends/cpu/onednn/layout.h"
#include "engine/backends/cpu/threads.h"

#ifdef _OPENMP
#include <omp.h>
#else
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#endif

namespace ty::cpu {
namespace {

#ifdef _OPENMP

void setThreadsOfOneDnn(int threads) { omp_set_num_threads(threads); }
dnnl::stream makeStream() { return dnnl::stream(onednn::cpuEngine()); }
dnnl_status_t multiplyOnTeam(auto... arguments) { return dnnl_sgemm(arguments...); }

#else

class TeamPool final : public dnnl::threadpool_interop::threadpool_iface {
public:
    TeamPool() { resize(teamSize()); }

    void resize(int threads) {
        threads_ = threads;
        dnnl_threadpool_interop_set_max_concurrency(threads);
    }

    int get_num_threads() const override { return threads_; }
    bool get_in_parallel() const override { return isInSharedWork(); }
    std::uint64_t get_flags() const override { return 0; }
    void wait() override {}

    void parallel_for(int tasks, const std::function<void(int, int)>& work) override {
        forEachTask(tasks, threads_, [&](std::int64_t task, int) { work(static_cast<int>(task), tasks); });
    }

private:
    int threads_ = 1; ///< Helpers ask for it too, so it cannot be teamSize().
};

thread_local TeamPool teamPool;

void setThreadsOfOneDnn(int threads) { teamPool.resize(threads); }
dnnl::stream makeStream() { return dnnl::threadpool_interop::make_stream(onednn::cpuEngine(), &teamPool); }
dnnl_status_t multiplyOnTeam(auto... arguments) {
    return dnnl_threadpool_interop_sgemm(arguments..., &teamPool);
}

#endif

} // namespace

void useThreads(int threads) {
    setTeamSize(threads);
    setThreadsOfOneDnn(threads);
}

const dnnl::stream& onednn::teamStream() {
    thread_local const dnnl::stream stream = makeStream();
    return stream;
}

void addProduct(float* result, float scale, const MatrixOperand& left, const MatrixOperand& right) {
    const std::int64_t rows = left.isTransposed ? left.columns : left.rows;
    const std::int64_t depth = left.isTransposed ? left.rows : left.columns;
    const std::int64_t columns = right.isTransposed ? right.rows : right.columns;
    if (rows * depth * columns > 0)
        dnnl::error::wrap_c_api(multiplyOnTeam(left.isTransposed ? 'T' : 'N', right.isTransposed ? 'T' : 'N',
                                               rows, columns, depth, scale, left.data, left.columns,
                                               right.data, right.columns, 1.0F, result, columns),
                                "could not multiply two matrices");
}

} // namespace ty::cpu
