# Keeps build_facts.h current: the commit, compiler and flags that every result records.
# Included, it defines the target; that target runs this same file as a script on every build.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(WB_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(flags "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${type}}")
  if(WB_SANITIZE)
    string(APPEND flags " -fsanitize=${WB_SANITIZE}")
  endif()
  if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    string(APPEND flags " -flto")
  endif()
  if(WB_PADS_JUMPS)
    string(APPEND flags " ${WB_JUMP_PADDING}")
  endif()
  add_custom_target(build_facts
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUT=${WB_GENERATED_DIR}/build_facts.h
            "-DCOMPILER=${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
            -DTYPE=${CMAKE_BUILD_TYPE} "-DFLAGS=${flags}" -P ${CMAKE_CURRENT_LIST_FILE}
    BYPRODUCTS ${WB_GENERATED_DIR}/build_facts.h
    VERBATIM)
  return()
endif()

# `git archive` fills this in (see .gitattributes).
set(commit "$Format:%h$")
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]")
  set(commit unknown)
endif()
string(STRIP "${FLAGS}" FLAGS)
string(REGEX REPLACE "([\"\\])" "\\\\\\1" FLAGS "${FLAGS}")
set(sanitised 0)
if(FLAGS MATCHES "-fsanitize=")
  set(sanitised 1)
endif()
string(CONFIGURE [[
#define WB_BUILD_COMMIT "@commit@"
#define WB_BUILD_COMPILER "@COMPILER@"
#define WB_BUILD_TYPE "@TYPE@"
#define WB_BUILD_FLAGS "@FLAGS@"
#define WB_BUILD_SANITISED @sanitised@
]] header @ONLY)
# Copied only when it differs, so that nothing is compiled again in vain.
file(WRITE ${OUT}.new "${header}")
configure_file(${OUT}.new ${OUT} COPYONLY)
