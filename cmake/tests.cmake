# A program for each tests/unit/*_test.c and tests/fuzz/*_fuzz.c. None is built by default.
enable_testing()

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
if(CMAKE_CROSSCOMPILING)
  list(FILTER unit_tests INCLUDE REGEX "/(parser|utf8|base64|framing|infer|parquet_encodings)[^/]*$")
else()
  # Never built here; listed so that clang-tidy sees it.
  add_library(jansson_strings OBJECT EXCLUDE_FROM_ALL tests/unit/jansson_strings.c)
endif()
add_custom_target(unit-tests)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  # The crash simulations replace SQLite's system calls.
  target_link_libraries(${name} engine $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:sqlite3>)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The benchmark's load generators.
add_executable(replay EXCLUDE_FROM_ALL bench/replay.c)
add_executable(mqtt_load EXCLUDE_FROM_ALL bench/mqtt_load.c)

# Only `make fuzz` can link these, but every build lists them, so that clang-tidy sees them.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*_fuzz.c)
add_custom_target(fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} engine -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
