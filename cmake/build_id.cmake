# Generates protocol/build_id.h. PJ_BUILD_ID is a hash of the product's sources and of nothing else,
# so that clients built for different versions of Python share a daemon.

if(CMAKE_SCRIPT_MODE_FILE)
    set(digests "")
    foreach(source IN LISTS SOURCES)
        file(SHA256 ${source} digest)
        string(APPEND digests "${source} ${digest}\n")
    endforeach()
    string(SHA256 id "${digests}")
    string(SUBSTRING ${id} 0 16 id)
    file(WRITE ${HEADER} "#pragma once\n\n#define PJ_BUILD_ID \"${id}\"\n")
    return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    protocol/*.[ch] src/*.[ch] src/*.py daemon/*.[ch] client/*.[ch] client/*.py)
set(header ${PROJECT_BINARY_DIR}/generated/protocol/build_id.h)
add_custom_command(OUTPUT ${header}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DHEADER=${header} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${sources}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Hashing the sources"
    VERBATIM)
add_custom_target(build_id DEPENDS ${header})
