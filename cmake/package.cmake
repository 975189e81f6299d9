# An installed weir needs only glibc:
#   bin/weir  lib/weir/*.so  share/weir/zoneinfo  share/weir/licenses
set(environment ${CMAKE_PREFIX_PATH})

# weir looks for time zones in ../share/weir from where it is, and so does a weir in build/.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/../share/weir)
file(CREATE_LINK ${environment}/share/zoneinfo ${PROJECT_BINARY_DIR}/../share/weir/zoneinfo SYMBOLIC)

install(TARGETS weir DESTINATION bin)
install(DIRECTORY ${environment}/share/zoneinfo DESTINATION share/weir)
install(CODE "set(environment [[${environment}]])")
install(SCRIPT cmake/bundle.cmake)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME weir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
