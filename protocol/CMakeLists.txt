file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(protocol STATIC ${sources})
add_dependencies(protocol build_id)
