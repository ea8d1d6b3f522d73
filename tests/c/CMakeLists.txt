# Files other than test_*.c are shared: main() and helpers.
file(GLOB suites CONFIGURE_DEPENDS test_*.c)
file(GLOB shared CONFIGURE_DEPENDS *.c)
list(FILTER shared EXCLUDE REGEX "/test_[^/]*$")
add_library(harness STATIC ${shared})
target_link_libraries(harness PUBLIC compiler client server PkgConfig::check)
target_compile_definitions(harness PUBLIC PJ_TEST_PYTHON="${Python_EXECUTABLE}")

add_custom_target(suites)
foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    add_executable(${name} ${suite})
    target_link_libraries(${name} PRIVATE harness)
    add_dependencies(suites ${name})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# test_resume.py compiles this itself. The target gives the linter its flags.
add_library(resume_probe OBJECT EXCLUDE_FROM_ALL ../resume_probe.c)
target_link_libraries(resume_probe PRIVATE client)
