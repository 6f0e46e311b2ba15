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
