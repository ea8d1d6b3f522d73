cmake_minimum_required(VERSION 3.25)
project(pijit C)

option(PIJIT_TESTS "Build the Check suites" ON)
option(PIJIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Assertions stay on: a compiler that stops is better than one that goes on to emit wrong code.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")

add_compile_definitions(_GNU_SOURCE=1)
add_compile_options(-Wall -Wextra -ffp-contract=off)
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
if(PIJIT_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

# The importable package, as it will be installed.
set(PIJIT_PACKAGE_DIR ${PROJECT_BINARY_DIR}/python/pijit)

include(cmake/dependencies.cmake)
include(cmake/build_id.cmake)

add_subdirectory(protocol)
add_subdirectory(src)
add_subdirectory(daemon)
add_subdirectory(client)
if(PIJIT_TESTS)
    enable_testing()
    add_subdirectory(tests/c)
endif()
