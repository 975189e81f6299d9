# Writes the files of src/job/presets as C initializers, {"NAME", "TEXT"}, for src/job/preset.c.
file(GLOB preset_files CONFIGURE_DEPENDS src/job/presets/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
list(TRANSFORM preset_files REPLACE "^.*/(.*)\\.yaml$" "\\1" OUTPUT_VARIABLE preset_names)
list(SORT preset_names)
set(presets "")
foreach(name ${preset_names})
  file(READ src/job/presets/${name}.yaml text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text ${text})
  string(APPEND presets "{\"${name}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "${presets}")
set_source_files_properties(src/job/preset.c PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_BINARY_DIR}/generated)
