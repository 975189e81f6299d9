cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES C)

set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address;undefined")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on in every build.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Werror -Wno-missing-field-initializers
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -fno-strict-aliasing -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
# `&` on booleans is how hot code avoids a branch; only clang objects.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-bitwise-instead-of-logical>
                    $<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-bitwise-conditional-parentheses>)
add_compile_definitions(_GNU_SOURCE WEIR_VERSION="${PROJECT_VERSION}")
include_directories(src)
include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)
add_link_options(-Wl,--as-needed)
foreach(sanitizer ${WEIR_SANITIZE})
  add_compile_options(-fsanitize=${sanitizer} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${sanitizer})
endforeach()

include(cmake/isa.cmake)
include(cmake/presets.cmake)

if(CMAKE_CROSSCOMPILING)
  # Only the parser and the encodings are tested on another CPU, so no library is needed there.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/base/*.c src/schema/*.c src/column/*.c src/json/*.c
       src/format/parquet/*.isa.c)
  add_isa_library(engine ${sources} tests/unit/jansson_strings.c)
  target_link_libraries(engine PUBLIC m pthread)
else()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
  list(REMOVE_ITEM sources ${cli_sources})
  add_isa_library(engine ${sources})
  include(cmake/console.cmake)
  # The large libraries are not linked: only the commands that need one load it, and pay for that.
  target_link_directories(engine PUBLIC ${CMAKE_PREFIX_PATH}/lib)
  target_link_libraries(engine PUBLIC snappy zstd deflate isal jq jansson fyaml
                        cbor crypto m pthread dl)

  add_executable(weir ${cli_sources})
  target_link_libraries(weir engine)
  include(cmake/orc.cmake)
  include(cmake/package.cmake)
endif()

include(cmake/tests.cmake)
