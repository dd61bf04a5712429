find_package(benchmark REQUIRED CONFIG)
onceguard_program(library_bench PRIVATE onceguard_library benchmark::benchmark_main)
