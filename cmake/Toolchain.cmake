# Language level, warnings, optimisation and sanitisers.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -fno-plt)
# Messages and labels are cut to fit their buffers on purpose.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-format-truncation>)
# Binding at load keeps symbol look-ups out of timed loops.
add_link_options(LINKER:--as-needed LINKER:-z,now)
if(WB_WERROR)
  add_compile_options(-Werror)
endif()

# Intel's cores from Skylake to Cascade Lake decode a jump anew each time when it touches a 32-byte
# boundary, so the speed of a short loop would depend on where the linker happened to put it. The
# padding runs on every x86 CPU. With LTO, code is assembled at link time.
include(CheckCCompilerFlag)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set(WB_JUMP_PADDING -Wa,-mbranches-within-32B-boundaries)
else()
  set(WB_JUMP_PADDING -mbranches-within-32B-boundaries)
endif()
# For other processors clang only warns.
check_c_compiler_flag("-Werror ${WB_JUMP_PADDING}" WB_PADS_JUMPS)
if(WB_PADS_JUMPS)
  # GCC's LTO wants all objects of a plugin to agree, so C++ has it too when its compiler is alike.
  add_compile_options(
    $<$<COMPILE_LANGUAGE:C>:${WB_JUMP_PADDING}>
    $<$<COMPILE_LANG_AND_ID:CXX,${CMAKE_C_COMPILER_ID}>:${WB_JUMP_PADDING}>)
  add_link_options(
    $<$<LINK_LANGUAGE:C>:${WB_JUMP_PADDING}>
    $<$<LINK_LANG_AND_ID:CXX,${CMAKE_C_COMPILER_ID}>:${WB_JUMP_PADDING}>)
endif()

if(WB_FUZZ)
  set(WB_SANITIZE address,undefined)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(WB_SANITIZE)
  add_compile_options(-fsanitize=${WB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${WB_SANITIZE})
elseif(WB_LTO AND CMAKE_BUILD_TYPE STREQUAL "Release")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()
