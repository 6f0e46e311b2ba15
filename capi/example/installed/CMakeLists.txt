# Uses an installed wavelift that was built with the YAML in this folder. scripts/check-cmake builds both.
cmake_minimum_required(VERSION 3.21)
project(wavelift_installed_example LANGUAGES C)
enable_testing()

find_package(wavelift 0.1 REQUIRED)

foreach(kind static shared)
    add_executable(patched_${kind} main.c)
    target_link_libraries(patched_${kind} PRIVATE wavelift::${kind})
    add_test(NAME ${kind} COMMAND patched_${kind})
endforeach()
