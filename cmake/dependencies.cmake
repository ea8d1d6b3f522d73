# Finds the system libraries, and stops with the packages to install if any is missing.

set(missing_packages "")

# Defines the target pj::NAME.
function(pj_find_library name header library package)
    find_path(${name}_INCLUDE_DIR ${header} HINTS ${ARGN} PATH_SUFFIXES include ${library})
    find_library(${name}_LIBRARY ${library} HINTS ${ARGN} PATH_SUFFIXES lib)
    if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
        set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
        return()
    endif()
    add_library(pj::${name} UNKNOWN IMPORTED)
    set_target_properties(pj::${name} PROPERTIES
        IMPORTED_LOCATION ${${name}_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

function(pj_is_recent_llvm result program)
    execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version)
    if(NOT version VERSION_GREATER_EQUAL 19)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

pj_find_library(cjson cJSON.h cjson libcjson-dev)
pj_find_library(microhttpd microhttpd.h microhttpd libmicrohttpd-dev)
pj_find_library(sodium sodium.h sodium libsodium-dev)
pj_find_library(sqlite sqlite3.h sqlite3 libsqlite3-dev)
pj_find_library(uv uv.h uv libuv1-dev)

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config
    VALIDATOR pj_is_recent_llvm)
if(LLVM_CONFIG)
    execute_process(COMMAND ${LLVM_CONFIG} --prefix
        OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
    pj_find_library(llvm llvm-c/Core.h LLVM llvm-19-dev ${llvm_prefix})
else()
    string(APPEND missing_packages " llvm-19-dev")
endif()

if(PIJIT_TESTS)
    find_package(PkgConfig)
    if(PkgConfig_FOUND)
        pkg_check_modules(check IMPORTED_TARGET check)
    endif()
    if(NOT check_FOUND)
        string(APPEND missing_packages " check pkg-config")
    endif()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter
    OPTIONAL_COMPONENTS Development.Module Development.Embed NumPy)
if(NOT Python_Development.Module_FOUND OR NOT Python_Development.Embed_FOUND)
    string(APPEND missing_packages " python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}-dev")
endif()

if(missing_packages)
    message(FATAL_ERROR "pijit needs system packages that are missing. On Debian or Ubuntu:\n"
        "  sudo apt-get install${missing_packages}\n")
endif()
if(NOT Python_NumPy_FOUND OR Python_NumPy_VERSION VERSION_LESS 2)
    message(FATAL_ERROR "pijit needs NumPy 2:\n  ${Python_EXECUTABLE} -m pip install 'numpy>=2'\n")
endif()
target_compile_definitions(Python::NumPy INTERFACE
    NPY_TARGET_VERSION=NPY_2_0_API_VERSION NPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION)
