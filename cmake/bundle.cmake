# Runs at install time: copies the libraries that weir uses, with their licences, and cuts every
# tie to the environment that they came from.
cmake_minimum_required(VERSION 3.25...4.4)
get_filename_component(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
set(licenses "${root}/share/weir/licenses")

set(loaded_at_run_time "${environment}/lib/libduckdb.so" "${environment}/lib/libaws-c-s3.so"
    "${environment}/lib/libcurl.so.4" "${environment}/lib/libssl.so.3"
    "${environment}/lib/libevent_core-2.1.so.7" "${environment}/lib/libmicrohttpd.so.12"
    "${environment}/lib/libsqlite3.so.0" "${httpfs}")
set(orc_shim "${root}/lib/weir/libweir-orc.so")
file(RPATH_SET FILE "${root}/bin/weir" NEW_RPATH "${environment}/lib")
file(RPATH_SET FILE "${orc_shim}" NEW_RPATH "${environment}/lib")
file(GET_RUNTIME_DEPENDENCIES
     EXECUTABLES "${root}/bin/weir" MODULES "${orc_shim}" ${loaded_at_run_time}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so")
file(RPATH_SET FILE "${root}/bin/weir" NEW_RPATH "${private_libraries}")
file(RPATH_SET FILE "${orc_shim}" NEW_RPATH "$ORIGIN")

# conda writes the environment's path into some libraries: DuckDB would look for extensions there.
# What replaces it must have the same length.
string(REGEX REPLACE "." "/" padding "${environment}")
string(LENGTH "${environment}" length)
string(SUBSTRING "/dev/null${padding}" 0 ${length} nowhere)

set(shipped share/zoneinfo/UTC ssl/cacert.pem)
foreach(library IN LISTS libraries loaded_at_run_time)
  get_filename_component(name "${library}" NAME)
  set(copy "${root}/lib/weir/${name}")
  if(library STREQUAL httpfs)
    set(copy "${root}/share/weir/${name}")
  endif()
  # A weir that is running keeps the old file.
  file(REMOVE "${copy}")
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
                          sed "s|${environment}|${nowhere}|g" "${library}"
                  OUTPUT_FILE "${copy}" COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(RELATIVE_PATH library BASE_DIRECTORY "${environment}" OUTPUT_VARIABLE relative)
  list(APPEND shipped lib/${name} ${relative})
endforeach()
# xxHash is compiled into weir.
list(APPEND shipped include/xxhash.h)

file(GLOB records "${environment}/conda-meta/*.json")
execute_process(
  COMMAND "${environment}/bin/jq" -r --arg shipped "${shipped}"
          [[select(any(.files[] ; IN($shipped | split(";")[]))) | "\(.name) \(.version): \(.license)"]]
          ${records}
  OUTPUT_VARIABLE contents COMMAND_ERROR_IS_FATAL ANY)
file(WRITE "${licenses}/CONTENTS" "${contents}")
string(REGEX MATCHALL "[^\n]+" lines "${contents}")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^[^ ]+" package "${line}")
  if(EXISTS "${environment}/licenses/${package}")
    file(COPY "${environment}/licenses/${package}" DESTINATION "${licenses}")
  endif()
endforeach()
# GCC's run-time libraries keep theirs here instead.
file(COPY "${environment}/share/licenses/gcc-libs" DESTINATION "${licenses}")

# The npm packages that esbuild put into the console.
file(READ "${console_inputs}" inputs)
string(REGEX MATCHALL "node_modules/(@[^/]+/)?[^/]+" folders "${inputs}")
list(REMOVE_DUPLICATES folders)
list(TRANSFORM folders PREPEND "${CMAKE_CURRENT_LIST_DIR}/../console/")
foreach(folder IN LISTS folders)
  file(READ "${folder}/package.json" manifest)
  foreach(key name version license)
    string(JSON ${key} GET "${manifest}" ${key})
  endforeach()
  file(APPEND "${licenses}/CONTENTS" "${name} ${version}: ${license}\n")
  file(COPY "${folder}/LICENSE" DESTINATION "${licenses}/${name}")
endforeach()
