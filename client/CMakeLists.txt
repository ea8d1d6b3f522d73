file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.c)

# A library of its own, so that the Check suites can link parts of it.
add_library(client STATIC ${sources})
target_link_libraries(client PUBLIC
    protocol pj::cjson pj::sodium Python::Module Python::NumPy m)
# A call takes about a hundred nanoseconds, so the jumps into libpython count.
target_compile_options(client PRIVATE -fno-plt)

Python_add_library(_native MODULE WITH_SOABI $<TARGET_OBJECTS:client>)
target_link_libraries(_native PRIVATE client)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PIJIT_PACKAGE_DIR})
install(TARGETS _native DESTINATION pijit)

# Links make the build folder importable, and an edit to a Python file needs no build.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pijit pijit/*.py)
file(MAKE_DIRECTORY ${PIJIT_PACKAGE_DIR})
foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pijit/${module} ${PIJIT_PACKAGE_DIR}/${module}
        SYMBOLIC)
endforeach()
