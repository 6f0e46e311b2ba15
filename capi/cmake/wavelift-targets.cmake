# Defines wavelift::static and wavelift::shared. `import` counts only on Windows, and a further argument may be GLOBAL.
function(wavelift_add_targets include static shared import)
    # What Rust's standard library needs.
    if(WIN32)
        set(system kernel32 ntdll userenv ws2_32 dbghelp)
    else()
        find_package(Threads REQUIRED)
        set(system Threads::Threads ${CMAKE_DL_LIBS} m)
    endif()

    add_library(wavelift::static STATIC IMPORTED ${ARGN})
    add_library(wavelift::shared SHARED IMPORTED ${ARGN})
    set_target_properties(wavelift::static PROPERTIES IMPORTED_LOCATION "${static}" INTERFACE_LINK_LIBRARIES "${system}")
    set_target_properties(wavelift::shared PROPERTIES IMPORTED_LOCATION "${shared}" IMPORTED_NO_SONAME TRUE)
    if(WIN32)
        set_target_properties(wavelift::shared PROPERTIES IMPORTED_IMPLIB "${import}")
    endif()
    set_target_properties(wavelift::static wavelift::shared PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${include}")
endfunction()
