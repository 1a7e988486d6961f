#include "engine/core/os/process_limits.h"
#include "tests/support/suite.h"

namespace ty::test {

class ProcessLimitsTest : public QObject {
    Q_OBJECT

private slots:
    void theStrictestQuotaCounts() {
        const std::array<Scratch, 4> groups;
        groups[0].write("cpu.max", "max 100000\n");
        groups[1].write("cpu.max", "250000 100000\n");
        groups[2].write("cpu.cfs_quota_us", "-1\n");
        groups[3].write("cpu.cfs_quota_us", "50000\n");
        for (const int first : {2, 3})
            groups.at(first).write("cpu.cfs_period_us", "100000\n");
        QCOMPARE(cpuQuotaIn({groups[0].path(), groups[2].path()}), 0);
        QCOMPARE(cpuQuotaIn({groups[0].path(), groups[1].path()}), 3);
        QCOMPARE(cpuQuotaIn({groups[3].path(), groups[1].path()}), 1);
    }

    void openMpsVariableSetsTheDefault() {
        for (const auto& [value, threads] : {std::pair{"1", 1}, {"3,2", 3}, {"many", availableCores()}}) {
            qputenv("OMP_NUM_THREADS", value);
            QCOMPARE(defaultThreads(), threads);
        }
    }
};

TY_SUITE("process_limits", ProcessLimitsTest);

} // namespace ty::test

#include "process_limits_test.moc"
