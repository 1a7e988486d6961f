// Compiled in, since tests start the program with an empty environment.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

/// Protobuf's library was built without ASan, so it does not mark what its lists hold.
extern "C" const char* __asan_default_options() { return "detect_container_overflow=0"; }

/// The first keeps memory until the process ends. libsndfile 1.2 loses the 6 kB of its Vorbis decoder when
/// it refuses a damaged header, and gives no handle to free them by. A file that we left open would still be
/// reported.
extern "C" const char* __lsan_default_suppressions() {
    return "leak:libfontconfig.so\nleak:vorbis_info_init\n";
}
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }

extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
