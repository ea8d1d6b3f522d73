# The server uses arenas and errors too, and must load neither LLVM nor Python.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${support_sources})
target_link_libraries(support PUBLIC protocol pj::cjson pj::sodium)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${support_sources})
add_library(compiler STATIC ${sources})
target_link_libraries(compiler PUBLIC support pj::llvm Python::Python Python::NumPy m)

set(questions ${CMAKE_CURRENT_SOURCE_DIR}/oracle/questions.py)
set_source_files_properties(oracle/oracle.c PROPERTIES
    COMPILE_DEFINITIONS PJ_QUESTIONS_PATH="${questions}" OBJECT_DEPENDS ${questions})
