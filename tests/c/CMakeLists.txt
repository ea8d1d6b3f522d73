# Files other than test_*.c are shared: main() and helpers.
file(GLOB suites CONFIGURE_DEPENDS test_*.c)
file(GLOB shared CONFIGURE_DEPENDS *.c)
list(FILTER shared EXCLUDE REGEX "/test_[^/]*$")
add_library(harness STATIC ${shared})
target_link_libraries(harness PUBLIC compiler $<TARGET_NAME_IF_EXISTS:client>
    $<TARGET_NAME_IF_EXISTS:server> PkgConfig::check)
target_compile_definitions(harness PUBLIC PJ_TEST_PYTHON="${Python_EXECUTABLE}")

foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    add_executable(${name} ${suite})
    target_link_libraries(${name} PRIVATE harness)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
