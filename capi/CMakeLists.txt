# add_subdirectory() this folder, or install it and find_package(wavelift). Then link wavelift::static or wavelift::shared.
cmake_minimum_required(VERSION 3.21)
project(wavelift VERSION 0.1.0 LANGUAGES C)

set(WAVELIFT_LIBRARY_DIR "" CACHE PATH "A folder that holds the built libraries. If empty, cargo builds them.")
set(WAVELIFT_CARGO_PROFILE release CACHE STRING "The cargo profile to build them with.")
set(WAVELIFT_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds them.")
option(WAVELIFT_INSTALL "Whether to install the libraries, the header and a CMake package." ${PROJECT_IS_TOP_LEVEL})

set(environment "")
foreach(isa GCN MAXWELL RDNA2)
    set(WAVELIFT_${isa}_YAML "" CACHE FILEPATH "A YAML file or a folder with instructions to add to ${isa}, or to override.")
    set(yaml "${WAVELIFT_${isa}_YAML}")
    if(yaml)
        cmake_path(ABSOLUTE_PATH yaml BASE_DIRECTORY "${CMAKE_SOURCE_DIR}")
        if(WAVELIFT_LIBRARY_DIR)
            message(FATAL_ERROR "WAVELIFT_${isa}_YAML cannot change the built libraries in WAVELIFT_LIBRARY_DIR.")
        elseif(NOT EXISTS "${yaml}")
            message(FATAL_ERROR "WAVELIFT_${isa}_YAML must name one file or folder, and there is no ${yaml}.")
        endif()
    endif()
    list(APPEND environment "WAVELIFT_${isa}_YAML=${yaml}")
endforeach()

set(folder "${WAVELIFT_LIBRARY_DIR}")
if(NOT folder)
    string(REGEX REPLACE "^dev$" debug profile_folder "${WAVELIFT_CARGO_PROFILE}")
    set(folder "${WAVELIFT_CARGO_TARGET_DIR}/${profile_folder}")
endif()
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}wavelift_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(MSVC)
    set(shared wavelift_c.dll)
    set(import wavelift_c.dll.lib)
elseif(WIN32)
    set(shared wavelift_c.dll)
    set(import libwavelift_c.dll.a)
else()
    set(shared "libwavelift_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(import "")
endif()
set(linked ${static} ${import})
list(TRANSFORM linked PREPEND "${folder}/")

include(cmake/wavelift-targets.cmake)
wavelift_add_targets("${CMAKE_CURRENT_SOURCE_DIR}/include"
    "${folder}/${static}" "${folder}/${shared}" "${folder}/${import}" GLOBAL)

if(NOT WAVELIFT_LIBRARY_DIR)
    find_program(CARGO cargo REQUIRED)
    add_custom_target(wavelift_cargo ALL
        COMMAND "${CMAKE_COMMAND}" -E env ${environment}
            "${CARGO}" build --profile "${WAVELIFT_CARGO_PROFILE}" --target-dir "${WAVELIFT_CARGO_TARGET_DIR}"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        BYPRODUCTS ${linked} "${folder}/${shared}"
        USES_TERMINAL VERBATIM)
    add_dependencies(wavelift::static wavelift_cargo)
    add_dependencies(wavelift::shared wavelift_cargo)
endif()

if(WAVELIFT_INSTALL)
    include(CMakePackageConfigHelpers)
    include(GNUInstallDirs)
    set(package "${CMAKE_INSTALL_LIBDIR}/cmake/wavelift")
    set(shared_folder "${CMAKE_INSTALL_LIBDIR}")
    if(WIN32)
        set(shared_folder "${CMAKE_INSTALL_BINDIR}")
    endif()
    configure_package_config_file(cmake/wavelift-config.cmake.in wavelift-config.cmake
        INSTALL_DESTINATION "${package}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_folder)
    write_basic_package_version_file(wavelift-config-version.cmake COMPATIBILITY AnyNewerVersion)
    install(FILES include/wavelift.h TYPE INCLUDE)
    install(FILES ${linked} TYPE LIB)
    install(PROGRAMS "${folder}/${shared}" DESTINATION "${shared_folder}")
    install(FILES csharp/Wavelift.cs LICENSE-APACHE LICENSE-MIT DESTINATION "${CMAKE_INSTALL_DATADIR}/wavelift")
    install(FILES cmake/wavelift-targets.cmake "${CMAKE_CURRENT_BINARY_DIR}/wavelift-config.cmake"
        "${CMAKE_CURRENT_BINARY_DIR}/wavelift-config-version.cmake" DESTINATION "${package}")
endif()
