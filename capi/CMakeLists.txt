# add_subdirectory() this folder, and link wavelift::static or wavelift::shared.
cmake_minimum_required(VERSION 3.21)
project(wavelift LANGUAGES C)

set(WAVELIFT_LIBRARY_DIR "" CACHE PATH "A folder that holds the built libraries. If empty, cargo builds them.")
set(WAVELIFT_CARGO_PROFILE release CACHE STRING "The cargo profile to build them with.")
set(WAVELIFT_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds them.")

set(folder "${WAVELIFT_LIBRARY_DIR}")
if(NOT folder)
    string(REGEX REPLACE "^dev$" debug profile_folder "${WAVELIFT_CARGO_PROFILE}")
    set(folder "${WAVELIFT_CARGO_TARGET_DIR}/${profile_folder}")
endif()
set(static "${folder}/${CMAKE_STATIC_LIBRARY_PREFIX}wavelift_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(MSVC)
    set(shared "${folder}/wavelift_c.dll")
    set(import "${shared}.lib")
elseif(WIN32)
    set(shared "${folder}/wavelift_c.dll")
    set(import "${folder}/libwavelift_c.dll.a")
else()
    set(shared "${folder}/libwavelift_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
endif()

# What Rust's standard library needs.
if(WIN32)
    set(system kernel32 ntdll userenv ws2_32 dbghelp)
else()
    find_package(Threads REQUIRED)
    set(system Threads::Threads ${CMAKE_DL_LIBS} m)
endif()

add_library(wavelift::static STATIC IMPORTED GLOBAL)
add_library(wavelift::shared SHARED IMPORTED GLOBAL)
set_target_properties(wavelift::static PROPERTIES IMPORTED_LOCATION "${static}" INTERFACE_LINK_LIBRARIES "${system}")
set_target_properties(wavelift::shared PROPERTIES
    IMPORTED_LOCATION "${shared}" IMPORTED_IMPLIB "${import}" IMPORTED_NO_SONAME TRUE)
set_target_properties(wavelift::static wavelift::shared PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include")

if(NOT WAVELIFT_LIBRARY_DIR)
    find_program(CARGO cargo REQUIRED)
    add_custom_target(wavelift_cargo
        COMMAND "${CARGO}" build --profile "${WAVELIFT_CARGO_PROFILE}" --target-dir "${WAVELIFT_CARGO_TARGET_DIR}"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        BYPRODUCTS "${static}" "${shared}" ${import}
        USES_TERMINAL VERBATIM)
    add_dependencies(wavelift::static wavelift_cargo)
    add_dependencies(wavelift::shared wavelift_cargo)
endif()
