cmake_minimum_required(VERSION 3.21)
project(wavelift_example LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
enable_testing()

add_subdirectory(.. wavelift)

foreach(kind static shared)
    add_executable(example_${kind} main.cpp)
    target_link_libraries(example_${kind} PRIVATE wavelift::${kind})
    add_test(NAME ${kind} COMMAND example_${kind} "${CMAKE_CURRENT_BINARY_DIR}/${kind}")
endforeach()
if(WIN32)
    add_custom_command(TARGET example_shared POST_BUILD COMMAND_EXPAND_LISTS
        COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_RUNTIME_DLLS:example_shared> $<TARGET_FILE_DIR:example_shared>)
endif()

find_package(Vulkan)
if(Vulkan_FOUND)
    add_executable(example_recorder recorder.cpp)
    target_link_libraries(example_recorder PRIVATE wavelift::static Vulkan::Vulkan)
    add_test(NAME recorder COMMAND example_recorder "${CMAKE_CURRENT_BINARY_DIR}/recorder")
    # The validation layer, where it is on, only prints.
    set_tests_properties(recorder PROPERTIES FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endif()
