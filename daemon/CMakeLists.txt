file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main.c$")
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC support pj::microhttpd pj::sqlite pj::uv)
file(REAL_PATH ${Python_LIBRARY_RELEASE} libpython)
cmake_path(GET libpython FILENAME libpython)
target_compile_definitions(server PRIVATE PJ_LIBPYTHON="${libpython}")

add_executable(pijitd main.c)
target_link_libraries(pijitd PRIVATE server)

# NumPy's extension modules find Python's symbols in the executable if libpython is static.
file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.c)
add_executable(pijit-worker ${worker_sources})
target_link_libraries(pijit-worker PRIVATE server compiler)
set_target_properties(pijit-worker PROPERTIES ENABLE_EXPORTS ON INSTALL_RPATH ${llvm_prefix}/lib)

set_target_properties(pijitd pijit-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PIJIT_PACKAGE_DIR})
install(TARGETS pijitd pijit-worker DESTINATION pijit)
